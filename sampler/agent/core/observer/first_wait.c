// A process may start without an observer, and gets one when it has run for a while. One that
// sleeps or waits for others first needs it sooner, or nobody would see where. The wrappers in threads/ do likewise.
#include "core/observer/observer.h"
#include "core/signals/handlers.h"
#include "wrap/wrap.h"

// None of these has more than five arguments, and all are words.
#define WAITS(name)                                                    \
  SLOT_WRAPPER(long, name, (long a, long b, long c, long d, long e)) { \
    observer_unpark();                                                 \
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
WAITS(system)
WAITS(pclose)

// These wait with a signal mask of their own, which is noted for the wrappers of handlers.
#define MASKED(version, name, parameters, arguments)                         \
  WRAPPER_SINCE(version, int, name, parameters) {                            \
    struct waiting outer = waiting;                                          \
    observer_unpark();                                                       \
    waiting = (struct waiting){mask, (uintptr_t)__builtin_frame_address(0)}; \
    int result = REAL(name) arguments;                                       \
    waiting = outer;                                                         \
    return result;                                                           \
  }
MASKED("2.2.5", sigsuspend, (const sigset_t *mask), (mask))
MASKED("2.2.5", pselect, (int count, void *in, void *out, void *odd, const struct timespec *time, const sigset_t *mask),
       (count, in, out, odd, time, mask))
MASKED("2.4", ppoll, (void *fds, size_t count, const void *time, const sigset_t *mask), (fds, count, time, mask))
MASKED("2.16", __ppoll_chk, (void *fds, size_t count, const void *time, const sigset_t *mask, size_t size),
       (fds, count, time, mask, size))
MASKED("2.6", epoll_pwait, (int fd, void *events, int count, int time, const sigset_t *mask),
       (fd, events, count, time, mask))
