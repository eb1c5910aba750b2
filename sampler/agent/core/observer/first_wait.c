// A process may start without an observer, and gets one when it has run for a while. One that
// sleeps or waits for others first needs it sooner, or nobody would see where.
#include "core/observer/observer.h"
#include "wrap/wrap.h"

// None of these has more than five arguments, and all are words.
#define WAITS(name)                                                    \
  SLOT_WRAPPER(long, name, (long a, long b, long c, long d, long e)) { \
    observer_come_back();                                              \
    return REAL(name)(a, b, c, d, e);                                  \
  }
WAITS(sleep)
WAITS(usleep)
WAITS(nanosleep)
WAITS(clock_nanosleep)
WAITS(pause)
WAITS(poll)
WAITS(select)
WAITS(epoll_wait)
WAITS(sem_wait)
WAITS(wait)
WAITS(waitpid)
WAITS(wait3)
WAITS(wait4)
WAITS(waitid)
WAITS(system)
WAITS(pclose)
