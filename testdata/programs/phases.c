// Computes, sleeps and waits for a pipe in turn, and prints how long each took.
// It fails if a signal cuts either wait short.
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

BURNER(compute)

__attribute__((noinline)) int nap(void) { return nanosleep(&(struct timespec){0, 200000000}, NULL) != 0; }

__attribute__((noinline)) int await_input(void) {
  int ends[2];
  return pipe(ends) || poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 200) != 0;
}

int main(void) {
  compute(0.2);
  double start = seconds_of(CLOCK_MONOTONIC);
  if (nap()) return 1;
  double woke = seconds_of(CLOCK_MONOTONIC);
  if (await_input()) return 1;
  printf("{\"nap\": %.4f, \"await_input\": %.4f}\n", woke - start, seconds_of(CLOCK_MONOTONIC) - woke);
}
