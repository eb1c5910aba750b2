#include "base/ticks.h"

#include "base/bare.h"

// More means that the thread was interrupted between the two clocks, or that the kernel does not use the counter.
enum { PAIRING_TICKS = 1024 };

THREAD_LOCAL struct ticks ticks;

static uint64_t scale_of(uint64_t time, uint64_t count) {
  while (time >> 32) time /= 2, count /= 2;
  return count ? (time << 32) / count : 0;
}

nanos ticks_anchor(void) {
  uint64_t before = __builtin_ia32_rdtsc();
  nanos now = clock_now();
  uint64_t after = __builtin_ia32_rdtsc(), tick = before + (after - before) / 2;
  if (after - before > PAIRING_TICKS || (ticks.anchor && tick - ticks.anchor_tick < ANCHOR_TICKS)) return now;
  if (ticks.anchor && tick > ticks.anchor_tick)
    ticks.scale = scale_of((uint64_t)(now - ticks.anchor), tick - ticks.anchor_tick);
  ticks.anchor_tick = tick;
  return ticks.anchor = now;
}
