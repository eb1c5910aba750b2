// build: -O2 -pthread -fopenmp
// Every floating-point exception traps, even an inexact result, while the agent times regions and loops
// and adds up values.
#include "check.h"

#include <float.h>
#include <math.h>
#include <xmmintrin.h>

#include "../../internal/annotations/hpcimb.h"

static void work(void) {
  static const double values[] = {
      0.1, 1e17, DBL_MAX, DBL_MAX, -DBL_MAX, DBL_MIN / 4, INFINITY, NAN, __builtin_nans("")};
  hpcimb_region r = hpcimb_region_start("trapping");
  for (size_t i = 0; i < sizeof values / sizeof *values; i++) hpcimb_value("odd", values[i]);
  hpcimb_step();
#pragma omp parallel for schedule(dynamic, 7) num_threads(1)
  for (int i = 0; i < 99; i++) {
#pragma omp task
    for (volatile int k = 0; k < 1000; k++) {}
  }
  hpcimb_region_stop(r);
}

int main(void) {
  unsigned usual = _mm_getcsr(), trapping = _MM_ROUND_UP;
  for (double end = cpu_now() + 0.07; cpu_now() < end;) {
    _mm_setcsr(trapping);
    work();
    unsigned after = _mm_getcsr();
    _mm_setcsr(usual);
    CHECK(after == trapping);
  }
  puts("OK");
}
