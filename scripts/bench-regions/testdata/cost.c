// Prints the nanoseconds that a start and a stop take together, in several settings.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "hpcimb.h"

enum { CALLS = 200000, ROUNDS = 15 };

static char names[100][32];
static hpcimb_region timer;

static __attribute__((noinline)) void tic(const char *name) { timer = hpcimb_region_start(name); }
static __attribute__((noinline)) void toc(void) { hpcimb_region_stop(timer); }

static void plain(void) {
  for (int i = 0; i < CALLS; i++) hpcimb_region_stop(hpcimb_region_start("solve"));
}

static void many_names(void) {
  for (int i = 0; i < CALLS / 100; i++)
    for (int n = 0; n < 100; n++) hpcimb_region_stop(hpcimb_region_start(names[n]));
}

static void through_helpers(void) {
  for (int i = 0; i < CALLS; i++) tic("solve"), toc();
}

static void two_clocks(void) {
  for (int i = 0; i < 2 * CALLS; i++) (void)__builtin_ia32_rdtsc();
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *setting, void (*calls)(void)) {
  double times[ROUNDS];
  for (int i = 0; i < ROUNDS; i++) {
    struct timespec from, to;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
    calls();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &to);
    times[i] = ((double)(to.tv_sec - from.tv_sec) * 1e9 + (double)(to.tv_nsec - from.tv_nsec)) / CALLS;
  }
  qsort(times, ROUNDS, sizeof *times, ascending);
  printf("%s\t%.1f\n", setting, times[ROUNDS / 2]);
}

int main(void) {
  for (int n = 0; n < 100; n++) snprintf(names[n], sizeof *names, "physics::kernel_%03d", n);
  measure("One name", plain);
  measure("100 names of 19 bytes, in turn", many_names);
  measure("Through two helper functions, their calls included", through_helpers);
  measure("For scale: reading the time-stamp counter twice", two_clocks);
}
