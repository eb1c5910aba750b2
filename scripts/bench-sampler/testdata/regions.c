// Opens OpenMP regions of about ten microseconds, and prints the median time of one in nanoseconds. So many
// batches as the argument says come first, and do not count.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 301, REGIONS = 100 };

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  double times[BATCHES];
  for (int batch = argc > 1 ? -atoi(argv[1]) : 0; batch < BATCHES; batch++) {
    double start = omp_get_wtime();
    for (int i = 0; i < REGIONS; i++) {
#pragma omp parallel num_threads(2)
      for (double end = omp_get_wtime() + 9e-6; omp_get_wtime() < end;) {}
    }
    if (batch >= 0) times[batch] = (omp_get_wtime() - start) / REGIONS;
  }
  qsort(times, BATCHES, sizeof *times, ascending);
  printf("%.1f\n", times[BATCHES / 2] * 1e9);
  return 0;
}
