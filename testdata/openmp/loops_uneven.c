// One loop whose iterations take known times: loops_uneven SHAPE [ITERATIONS [MICROSECONDS [INSTANCES]]].
// It prints the seconds that the loop took.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef USE_MPI
#include <mpi.h>
#endif

#ifndef SCHEDULE
#define SCHEDULE runtime
#endif

__attribute__((noinline)) static void spin(double seconds) {
  if (seconds <= 0) return;
  for (double end = omp_get_wtime() + seconds; omp_get_wtime() < end;) {}
}

__attribute__((noinline)) static void sweep(const char *shape, long count, double unit) {
  int rising = !strcmp(shape, "rising"), falling = !strcmp(shape, "falling"), heavy = !strcmp(shape, "heavy");
#pragma omp parallel for schedule(SCHEDULE)
  for (long i = 100; i < 100 + count; i++) {
    double along = (double)(i - 100) / (double)count;
    spin(unit * (rising ? 2 * along : falling ? 2 - 2 * along : heavy && i == 137 ? (double)count : 1));
  }
}

int main(int argc, char **argv) {
  double unit = (argc > 3 ? atof(argv[3]) : 1000) * 1e-6;
#ifdef USE_MPI
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) unit /= 100;
#endif
  double start = omp_get_wtime();
  for (int i = argc > 4 ? atoi(argv[4]) : 1; i > 0; i--) sweep(argv[1], argc > 2 ? atol(argv[2]) : 100, unit);
  printf("%.6f\n", omp_get_wtime() - start);
#ifdef USE_MPI
  MPI_Finalize();
#endif
}
