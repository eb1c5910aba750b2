// One loop whose iterations take known times: loops_uneven SHAPE [ITERATIONS [MICROSECONDS [INSTANCES]]].
// It prints the seconds that the loop took.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef USE_MPI
#include <mpi.h>
#endif

#ifndef SCHEDULE
#define SCHEDULE runtime
#endif

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void spin(double seconds) {
  if (seconds <= 0) return;
  for (double end = now() + seconds; now() < end;)
    for (volatile int i = 0; i < 300; i++) {}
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
  double start = now();
  for (int i = argc > 4 ? atoi(argv[4]) : 1; i > 0; i--) sweep(argv[1], argc > 2 ? atol(argv[2]) : 100, unit);
  printf("%.6f\n", now() - start);
#ifdef USE_MPI
  MPI_Finalize();
#endif
}
