// A program can pause the measurement of its process. The clocks go on, so that traces stay in step
// with those of other ranks, but the time goes to MARK_PAUSED and no stack is unwound for it.
#pragma once
#include "core/settings.h"

// Pauses do not nest: either call does nothing if the process is in that state already.
void pause_begin(void);
void pause_end(void);

// pause_changes counts the beginnings and ends so far.
extern _Atomic uint64_t pause_changes;

static inline bool pause_active(void) { return atomic_load_explicit(&pause_changes, memory_order_relaxed) & 1; }

// pause_clock is twice the time paused so far or, during a pause, one more than twice the time at which pause_measured
// stopped.
extern _Atomic int64_t pause_clock;

// pause_measured turns the present time into that of a clock which stands still during pauses.
static inline nanos pause_measured(nanos now) {
  int64_t clock = atomic_load_explicit(&pause_clock, memory_order_relaxed);
  return clock & 1 ? clock >> 1 : now - (clock >> 1);
}

// pause_within returns the time paused between two instants, and says whether the first was in a pause.
nanos pause_within(nanos from, nanos to, bool *at_first);
