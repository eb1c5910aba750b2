// Barriers are recorded as calls. For the analysis of samples, they also time how long a thread takes to wake.
//
// A thread that sleeps in a barrier takes some tens of microseconds to run again, and the last to
// arrive, which does not sleep, gets that much of a head start. In brief steps samples cannot tell
// this from imbalance, and the kernel accounts for only a part of it. So it is timed here.
//
// A head start ends when its owner is back at the barrier. From then on nobody works, which samples
// do show; so the rare wake-up that takes milliseconds counts only that far.
#include <pthread.h>

#include "base/clock.h"
#include "core/observer/observer.h"
#include "threads/recorder.h"
#include "wrap/wrap.h"

// For barriers by address. Two that share an entry only blur the figure.
static struct barrier_times {
  _Alignas(64) _Atomic nanos released; // when the last arriver left
  _Atomic nanos rejoined;              // the first arrival after that
} barriers[61] BULK;

// As glibc has laid a barrier out since 2.23.
typedef int __attribute__((may_alias)) barrier_word;
enum { SHARED_WORD = 3 };

static nanos peek(_Atomic nanos *instant) { return atomic_load_explicit(instant, memory_order_relaxed); }

WRAPPER(int, pthread_barrier_wait, (pthread_barrier_t * barrier)) {
  struct thread *t = self;
  if (!t) return REAL(pthread_barrier_wait)(barrier);
  observer_unpark(); // the barrier may be among processes
  struct barrier_times *times = &barriers[(uintptr_t)barrier / sizeof *barrier % COUNT(barriers)];
  nanos arrived = clock_now();
  if (peek(&times->rejoined) < peek(&times->released))
    atomic_store_explicit(&times->rejoined, arrived, memory_order_relaxed);
  bool shared = ((const barrier_word *)barrier)[SHARED_WORD];
  struct thread_recorder *r = CALL_ENTER(KIND_BARRIER, object_at(barrier, shared), REAL(pthread_barrier_wait));
  int result = REAL(pthread_barrier_wait)(barrier);
  nanos now = clock_now(), released = peek(&times->released), rejoined = peek(&times->rejoined);
  if (result == PTHREAD_BARRIER_SERIAL_THREAD) atomic_store_explicit(&times->released, now, memory_order_relaxed);
  else if (released > arrived && released < now)
    atomic_fetch_add_explicit(&t->wake_delay, (rejoined > released ? MIN(rejoined, now) : now) - released,
                              memory_order_relaxed);
  call_leave(r, result <= 0 ? KIND_BARRIER : KIND_UNKNOWN);
  return result;
}
ALSO_SINCE("2.34", pthread_barrier_wait)
