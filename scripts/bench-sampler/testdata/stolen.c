// Spins 40 frames deep, watching the clock, and prints the share of its time that was taken
// from it by interrupts, signal handlers and other threads.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

static double seconds, share;

__attribute__((noinline)) static void watch(void) {
  struct timespec a, b;
  clock_gettime(CLOCK_MONOTONIC, &a);
  unsigned long long first = __rdtsc();
  do clock_gettime(CLOCK_MONOTONIC, &b);
  while ((double)(b.tv_sec - a.tv_sec) + (double)(b.tv_nsec - a.tv_nsec) * 1e-9 < 0.3); // also lets start-up settle
  double hertz = (double)(__rdtsc() - first) / 0.3;
  unsigned long long start = __rdtsc(), end = start + (unsigned long long)(seconds * hertz),
                     gap = (unsigned long long)(hertz * 3e-7), lost = 0;
  for (unsigned long long last = start, now; last < end; last = now)
    if ((now = __rdtsc()) - last > gap) lost += now - last;
  share = (double)lost / (double)(end - start);
}

// Forty different functions, each with a frame of its own.
#define LEVEL(name, next) \
  __attribute__((noinline)) static void name(void) { \
    volatile char frame[96]; \
    frame[0] = __COUNTER__; \
    next(); \
    frame[1] = frame[0]; \
  }
#define FIVE(name, next) \
  LEVEL(name##4, next) LEVEL(name##3, name##4) LEVEL(name##2, name##3) LEVEL(name##1, name##2) LEVEL(name, name##1)
FIVE(h, watch) FIVE(g, h) FIVE(f, g) FIVE(e, f) FIVE(d, e) FIVE(c, d) FIVE(b, c) FIVE(a, b)

int main(int argc, char **argv) {
  seconds = argc > 1 ? atof(argv[1]) : 1;
  a();
  printf("%.6f\n", 100 * share);
  return 0;
}
