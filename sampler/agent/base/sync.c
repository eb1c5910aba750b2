#include "base/sync.h"

#include <linux/futex.h>
#include <signal.h>
#include <time.h>

// Not private futexes: the kernel's wake-up at a thread's exit is not.
void futex_wait(const void *word, uint32_t expected, nanos timeout) {
  struct timespec t = {timeout / SECOND, timeout % SECOND};
  SYS(SYS_futex, word, FUTEX_WAIT, expected, &t);
}

void futex_wake(const void *word) { SYS(SYS_futex, word, FUTEX_WAKE, INT32_MAX); }

void sleep_briefly(void) { SYS(SYS_nanosleep, (&(struct timespec){0, 20 * MICROSECOND})); }

void lock_take(_Atomic bool *lock) {
  enum { SPINS = 200 }; // then the holder is likely to be waiting for this CPU
  for (unsigned tries = 0; *lock || atomic_exchange(lock, true); tries++)
    if (tries < SPINS) spin_hint();
    else sleep_briefly();
}

uint64_t block_signals(void) {
  uint64_t all = UINT64_MAX, old = 0;
  SYS(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
  return old;
}

void restore_signals(uint64_t mask) { SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask); }
