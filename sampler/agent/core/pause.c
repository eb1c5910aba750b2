#include "core/pause.h"

// A blocked thread is looked at five times a second at least. Of a program that changes more often
// than this in between, the latest changes stand for the earlier ones.
enum { HISTORY = 256 };

_Atomic uint64_t pause_changes;
_Atomic stopwatch pause_time;
static _Atomic nanos changed_at[HISTORY] BULK;

static void change_from(bool paused) {
  uint64_t changes = pause_changes;
  stopwatch before = pause_time;
  if ((changes & 1) != paused || changes != pause_changes) return; // in the second case another thread has done it
  nanos now = clock_now();
  changed_at[changes % HISTORY] = now;
  stopwatch after = paused ? stopwatch_stopped(before, now) : stopwatch_started(before, now);
  // Either exchange fails only if another thread has made the same change.
  if (stopwatch_runs(before) == paused) atomic_compare_exchange_strong(&pause_time, &before, after);
  atomic_compare_exchange_strong(&pause_changes, &changes, changes + 1);
}

nanos pause_changed_at(uint64_t changes) { return changed_at[(changes - 1) % HISTORY]; }

void pause_begin(void) { change_from(false); }

void pause_end(void) { change_from(true); }

nanos pause_within(nanos from, nanos to, bool *at_first) {
  uint64_t changes = pause_changes, oldest = changes > HISTORY / 2 ? changes - HISTORY / 2 : 0;
  nanos paused = 0, known = to;
  for (; changes > oldest; changes--) {
    nanos since = MAX(MIN((nanos)changed_at[(changes - 1) % HISTORY], known), from);
    if (changes & 1) paused += known - since;
    known = since;
    if (known == from) break;
  }
  *at_first = changes & 1;
  if (known == from || !changes) return paused;
  return known == to ? 0 : (nanos)((double)paused / (double)(to - known) * (double)(to - from));
}
