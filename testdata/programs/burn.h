// Work that takes a known amount of CPU time, however busy the machine is.
#pragma once
#include <time.h>

static inline double seconds_of(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}

// burn computes in its caller's own frame.
static inline __attribute__((always_inline)) void burn(double seconds) {
  volatile double x = 1;
  for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + seconds; seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
    for (int i = 0; i < 100000; i++) x = x * 0.999 + 1;
}

// BURNER defines a function that stays one: never inlined, cloned or folded into its like.
#ifdef __clang__
#define BURNER(name) __attribute__((noinline)) void name(double seconds) { burn(seconds); }
#else
#define BURNER(name) __attribute__((noipa)) void name(double seconds) { burn(seconds); }
#endif

// After a call, this keeps the caller's frame on the stack.
#define NO_TAIL_CALL() __asm__ volatile("")
