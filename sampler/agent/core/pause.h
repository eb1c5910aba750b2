// A program can pause the measurement of its process. The clocks go on, so that traces stay in step
// with those of other ranks, but the time goes to MARK_PAUSED and no stack is unwound for it.
#pragma once
#include "base/clock.h"
#include "core/settings.h"

// Pauses do not nest: either call does nothing if the process is in that state already.
void pause_begin(void);
void pause_end(void);

// pause_changes counts the beginnings and ends so far.
extern _Atomic uint64_t pause_changes;

static inline bool pause_active(void) { return atomic_load_explicit(&pause_changes, memory_order_relaxed) & 1; }

// pause_changed_at returns the time of the change that made the count, which must be recent and not 0.
nanos pause_changed_at(uint64_t changes);

// pause_time runs during pauses.
extern _Atomic stopwatch pause_time;

// pause_measured turns the present time into that of a clock which stands still during pauses.
static inline nanos pause_measured(nanos now) {
  return now - stopwatch_time(atomic_load_explicit(&pause_time, memory_order_relaxed), now);
}

// pause_within returns the time paused between two instants, and says whether the first was in a pause.
nanos pause_within(nanos from, nanos to, bool *at_first);
