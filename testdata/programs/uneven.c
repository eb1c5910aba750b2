// `uneven fixed|balanced` runs two workers through steps that end in a barrier. Work is counted in
// CPU time, so the answer holds on processors of unequal speed. If it is fixed, worker 1 is late in
// assemble, and worker 0 waits while it is in solve. The last line is what the program timed itself.
// Build with -pthread, -fopenmp, or mpicc -DUSE_MPI.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#ifdef USE_MPI
#include <mpi.h>
#elif defined _OPENMP
#include <omp.h>
#endif

#include "burn.h"

enum { STEPS = 3 };
static int late = -1;
static double busy[STEPS][2];

BURNER(assemble)
BURNER(solve)

__attribute__((noinline)) void step(int me, int n) {
  double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
  assemble(me == late ? 0.16 : 0.02);
  solve(0.04);
  busy[n][me] = seconds_of(CLOCK_THREAD_CPUTIME_ID) - start;
}

#if !defined USE_MPI && !defined _OPENMP
static pthread_barrier_t barrier;

static void *worker(void *me) {
  for (int n = 0; n < STEPS; n++) {
    step((int)(long)me, n);
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}
#endif

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  if (!strcmp(argv[1], "fixed")) late = 1;
  int rank = 0;
#ifdef USE_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  double start = seconds_of(CLOCK_MONOTONIC);
#ifdef USE_MPI
  for (int n = 0; n < STEPS; n++) {
    step(rank, n);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Allreduce(MPI_IN_PLACE, busy, 2 * STEPS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#elif defined _OPENMP
  for (int n = 0; n < STEPS; n++) {
#pragma omp parallel num_threads(2)
    step(omp_get_thread_num(), n);
  }
#else
  pthread_t threads[2];
  pthread_barrier_init(&barrier, NULL, 2);
  for (long i = 0; i < 2; i++) pthread_create(&threads[i], NULL, worker, (void *)i);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
#endif
  double elapsed = seconds_of(CLOCK_MONOTONIC) - start, waste = 0;
  for (int n = 0; n < STEPS; n++) waste += __builtin_fabs(busy[n][0] - busy[n][1]) / 2;
  if (rank == 0) printf("{\"elapsed_seconds\": %.4f, \"waste_seconds\": %.4f}\n", elapsed, waste);
#ifdef USE_MPI
  MPI_Finalize();
#endif
}
