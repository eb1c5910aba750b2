// A cheaper monotonic clock for the program's threads. The time-stamp counter costs half of what
// the system's clock does. Each thread sets it by that clock often, so its rate need not be exact.
#pragma once
#include "base/base.h"

enum { ANCHOR_TICKS = 1 << 20 }; // under a millisecond

struct ticks {
  uint64_t anchor_tick, scale; // nanoseconds a tick, times 2^32
  nanos anchor, last;
};

extern THREAD_LOCAL struct ticks ticks;

nanos ticks_anchor(void);

// ticks_now never goes back within a thread. It is not for the handler or the observer.
static inline nanos ticks_now(void) {
  uint64_t passed = __builtin_ia32_rdtsc() - ticks.anchor_tick;
  nanos now = passed < ANCHOR_TICKS && ticks.scale ? ticks.anchor + (nanos)(passed * ticks.scale >> 32)
                                                   : ticks_anchor();
  return ticks.last = MAX(now, ticks.last);
}
