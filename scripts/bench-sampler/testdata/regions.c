// Opens OpenMP regions of about ten microseconds, and prints the median time of one in nanoseconds.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 51, REGIONS = 1000 };

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
  double times[BATCHES];
  for (int batch = 0; batch < BATCHES; batch++) {
    double start = omp_get_wtime();
    for (int i = 0; i < REGIONS; i++) {
#pragma omp parallel num_threads(2)
      for (double end = omp_get_wtime() + 9e-6; omp_get_wtime() < end;) {}
    }
    times[batch] = (omp_get_wtime() - start) / REGIONS;
  }
  qsort(times, BATCHES, sizeof *times, ascending);
  printf("%.1f\n", times[BATCHES / 2] * 1e9);
  return 0;
}
