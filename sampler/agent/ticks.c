#include "ticks.h"

#include "bare.h"

// More means that the thread was interrupted between the two clocks, or that the kernel does not use the counter.
enum { PAIRING_TICKS = 1024 };

__thread struct ticks ticks __attribute__((tls_model("initial-exec")));

nanos ticks_anchor(void) {
  uint64_t before = __builtin_ia32_rdtsc();
  nanos now = clock_now();
  uint64_t after = __builtin_ia32_rdtsc(), tick = before + (after - before) / 2;
  if (after - before > PAIRING_TICKS || (ticks.anchor && tick - ticks.anchor_tick < ANCHOR_TICKS)) return now;
  if (ticks.anchor && tick > ticks.anchor_tick) ticks.scale = (uint64_t)((double)(now - ticks.anchor) / (double)(tick - ticks.anchor_tick) * 0x1p32);
  ticks.anchor_tick = tick;
  return ticks.anchor = now;
}
