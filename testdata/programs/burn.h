// Work that takes a known amount of CPU time, or of wall time, however busy the machine is.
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

// burn_wall ends on time, however little of that the thread had a core. A verdict goes by wall time, so it is the
// same for such work on a busy machine, but for the delay with which a thread gets its core back.
static inline __attribute__((always_inline)) void burn_wall(double seconds) {
  volatile double x = 1;
  for (double end = seconds_of(CLOCK_MONOTONIC) + seconds; seconds_of(CLOCK_MONOTONIC) < end;)
    for (int i = 0; i < 20000; i++) x = x * 0.999 + 1;
}

// FRAME marks a function that stays one: never inlined, cloned or folded into its like.
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

#define BURNER(name) FRAME void name(double seconds) { burn(seconds); }
#define WALL_BURNER(name) FRAME void name(double seconds) { burn_wall(seconds); }

// After a call, this keeps the caller's frame on the stack.
#define NO_TAIL_CALL() __asm__ volatile("")
