#include "mpi/share.h"

#include "base/sync.h"

enum {
  SPINS = 200,        // then the holder is likely to be waiting for this CPU
  MOST_NAPS = 100000, // some seconds, not counting a stop of the process
};

_Atomic bool tables_shared, tables_locked;
static struct recorder *_Atomic first;

bool share_introduce(struct recorder *r) {
  static _Atomic bool settled; // the first thread is known to take the lock
  struct recorder *other = NULL;
  if (atomic_compare_exchange_strong(&first, &other, r) || other == r || settled) return true;
  tables_shared = true;
  // The first thread has no fence between saying that it is busy and looking at that flag. A nap outlasts the time
  // for which a processor holds back a store.
  for (unsigned naps = 0; naps < MOST_NAPS; naps++) {
    sleep_briefly();
    if (other->busy) continue;
    settled = true;
    return true;
  }
  return false;
}

bool share_await_lock(void) {
  for (unsigned tries = 0; tries < MOST_NAPS; tries++) {
    if (!tables_locked && !atomic_exchange(&tables_locked, true)) return true;
    if (tries < SPINS) spin_hint();
    else sleep_briefly();
  }
  return false;
}

bool share_restart(const struct recorder *own) {
  return !tables_locked && (!first || first == own || !first->busy);
}
