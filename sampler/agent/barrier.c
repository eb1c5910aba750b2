// A thread that sleeps in a barrier takes some tens of microseconds to run again, and the last to
// arrive, which does not sleep, gets that much of a head start. In brief steps samples cannot tell
// this from imbalance, and the kernel accounts for only a part of it. So it is timed here.
#include <pthread.h>

#include "bare.h"
#include "threads.h"
#include "wrap.h"

// When the last arriver left, for barriers by address. Two that share an entry only blur the figure.
static struct {
  _Alignas(64) _Atomic nanos left;
} releases[61];

WRAPPER(int, pthread_barrier_wait, (pthread_barrier_t * barrier)) {
  struct thread *t = self;
  if (!t) return REAL(pthread_barrier_wait)(barrier);
  _Atomic nanos *left = &releases[(uintptr_t)barrier / sizeof *barrier % COUNT(releases)].left;
  nanos arrived = clock_now();
  int result = REAL(pthread_barrier_wait)(barrier);
  nanos now = clock_now(), released = atomic_load_explicit(left, memory_order_relaxed);
  if (result == PTHREAD_BARRIER_SERIAL_THREAD) atomic_store_explicit(left, now, memory_order_relaxed);
  else if (released > arrived && released < now) atomic_fetch_add_explicit(&t->barrier_delay, now - released, memory_order_relaxed);
  return result;
}
