// Records values and marks steps, on OpenMP threads or, with -DUSE_MPI, on MPI ranks.
//   values SHAPE MARKER STEPS MICROSECONDS    SHAPE is steady, growing, quadratic or rotating; MARKER is one, all or
//          [sleep]                            single. With `sleep`, the work is a sleep.
//   values calls N                            records N values and marks N steps, and prints what a call costs
//   values names N                            records N different names
//   values killed                             records, and is killed two seconds later
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "hpcimb.h"

#ifdef USE_MPI
#include <mpi.h>
#else
#include <omp.h>
#endif

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static _Thread_local volatile double sink;

// A thousand cells take the given CPU time, however fast the machine is.
__attribute__((noinline)) static void update(int cells, double seconds) {
  for (double end = now() + seconds * cells / 1000; now() < end;)
    for (int i = 0; i < 20000; i++) sink += i;
}

// A sleep keeps its length, and is seen all along, on a machine so busy that work would get few samples.
__attribute__((noinline)) static void rest(int cells, double seconds) {
  if (usleep((useconds_t)(1e6 * seconds * cells / 1000))) exit(1);
}

static int cells_of(const char *shape, int worker, int workers, int step, int steps) {
  if (!strcmp(shape, "growing")) return worker ? 1000 : 1000 + 4000 * step / steps;
  if (!strcmp(shape, "quadratic")) return worker ? 1000 : 1000 + 25 * step * step;
  if (!strcmp(shape, "rotating")) return step % workers == worker ? 3000 : 1000;
  return worker ? 1000 : 3000;
}

static void simulate(char **argv, int worker, int workers) {
  for (int step = 0, steps = atoi(argv[3]); step < steps; step++) {
    int cells = cells_of(argv[1], worker, workers, step, steps);
    hpcimb_value("cells", cells);
    hpcimb_value("id", worker);
    hpcimb_value("dt", 0.25);
    hpcimb_value("spare", 1e6 / cells);
    if (argv[5]) rest(cells, atof(argv[4]) * 1e-6);
    else update(cells, atof(argv[4]) * 1e-6);
#ifdef USE_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    hpcimb_step();
#else
#pragma omp barrier
    if (!strcmp(argv[2], "single")) {
#pragma omp single
      hpcimb_step();
    } else if (!strcmp(argv[2], "all") || !worker) {
      hpcimb_step();
    }
#endif
  }
}

static void calls(long count) {
  double start = now();
  for (long i = 1; i <= count; i++) hpcimb_value("cells", (double)i);
  double middle = now();
  for (long i = 0; i < count; i++) hpcimb_step();
  printf("%.1f ns a value, %.1f ns a step\n", 1e9 * (middle - start) / (double)count,
         1e9 * (now() - middle) / (double)count);
  hpcimb_value("cells", NAN);
  hpcimb_value("cells", -INFINITY);
}

int main(int argc, char **argv) {
  if (argc == 3 && !strcmp(argv[1], "calls")) {
    calls(atol(argv[2]));
  } else if (argc == 3) {
    char name[32];
    for (int i = 0; i < atoi(argv[2]); i++) snprintf(name, sizeof name, "v%d", i), hpcimb_value(name, i);
  } else if (argc == 2) {
    for (int i = 0; i < 3; i++) hpcimb_value("cells", 7), update(1000, 0.01), hpcimb_step();
    sleep(2);
    raise(SIGKILL);
  } else if (argc == 5 || argc == 6) {
#ifdef USE_MPI
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    simulate(argv, rank, ranks);
    MPI_Finalize();
#else
#pragma omp parallel
    simulate(argv, omp_get_thread_num(), omp_get_num_threads());
#endif
  }
  return 0;
}
