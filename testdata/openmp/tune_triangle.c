// A triangular loop, of which one block a thread gives the last thread nearly half of the work.
// Its iterations sleep, so that the best schedule is the same on a busy machine.
#include <stdio.h>
#include <unistd.h>

#ifndef SCHEDULE
#define SCHEDULE runtime
#endif

int main(void) {
  enum { ROWS = 32, MICROSECONDS = 400 };
#pragma omp parallel for schedule(SCHEDULE) num_threads(4)
  for (int row = 0; row < ROWS; row++) usleep((unsigned)row * MICROSECONDS);
  puts("rows done");
}
