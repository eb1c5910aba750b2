// Gives every view something to show: a loop, tasks, a region, a value, steps and a leak.
#include <stdlib.h>

#include "hpcimb.h"

static void *volatile kept;

static void work(int amount) {
  for (volatile int i = 0; i < amount * 1000000; i++) continue;
}

int main(void) {
  for (int step = 0; step < 4; step++) {
    kept = malloc(1 << 20);
    hpcimb_region region = hpcimb_region_start("step");
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(dynamic)
      for (int i = 0; i < 4; i++) {
        hpcimb_value("cells", i);
        work(8 * i);
      }
#pragma omp single
      for (int i = 0; i < 4; i++) {
#pragma omp task
        work(2);
      }
    }
    hpcimb_region_stop(region);
    hpcimb_step();
  }
  return 0;
}
