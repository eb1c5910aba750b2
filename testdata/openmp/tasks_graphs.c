// Task graphs whose work and span are known. Each piece of work times itself, and the program
// works out both from those times, so that the answer holds on a busy machine too.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef USE_MPI
#include <mpi.h>
#endif

enum { SIDE = 6, WIDTH = 12, ROUNDS = 3 };
static const double UNIT = 0.004;
static double work, span;
static long tasks;

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static __attribute__((noinline)) double spin(double seconds) {
  double start = now(), length;
  while ((length = now() - start) < seconds) {}
#pragma omp atomic
  work += length;
  return length;
}

static double larger(double a, double b) { return a > b ? a : b; }

static double largest(const double *times) {
  double most = 0;
  for (int i = 0; i < WIDTH; i++) most = larger(most, times[i]);
  return most;
}

static void fork_join(void) {
  double times[WIDTH];
  for (int round = 0; round < ROUNDS; round++, tasks += WIDTH) {
    span += spin(4 * UNIT);
    for (int i = 0; i < WIDTH; i++) {
#pragma omp task shared(times)
      times[i] = spin(UNIT);
    }
#pragma omp taskwait
    span += largest(times);
  }
}

static void chain(void) {
  for (; tasks < 30; tasks++) {
#pragma omp task depend(inout : span)
    span += spin(UNIT);
  }
}

static void wavefront(void) {
  static double end[SIDE + 1][SIDE + 1];
  for (int i = 1; i <= SIDE; i++)
    for (int j = 1; j <= SIDE; j++, tasks++) {
#pragma omp task depend(in : end[i - 1][j], end[i][j - 1]) depend(out : end[i][j])
      end[i][j] = larger(end[i - 1][j], end[i][j - 1]) + spin(2 * UNIT);
    }
#pragma omp taskwait depend(in : end[SIDE][SIDE])
  span = end[SIDE][SIDE] + spin(4 * UNIT);
}

// groups has a taskloop, grandchildren that only a taskgroup waits for, and an undeferred task.
static void groups(void) {
  double times[WIDTH];
#pragma omp taskloop num_tasks(WIDTH) shared(times)
  for (int i = 0; i < WIDTH; i++) times[i] = spin(2 * UNIT);
  span += largest(times);
#pragma omp taskgroup
  for (int i = 0; i < WIDTH; i++) {
#pragma omp task shared(times) untied
    {
      times[i] = spin(UNIT);
#pragma omp task shared(times)
      times[i] += spin(UNIT);
    }
  }
  span += largest(times);
#pragma omp task if (0)
  span += spin(10 * UNIT);
  span += spin(10 * UNIT);
  tasks = 3 * WIDTH + 1;
}

static long fib(int n) {
  long a, b;
  if (n < 2) return n;
#pragma omp task shared(a)
  a = fib(n - 1);
#pragma omp task shared(b)
  b = fib(n - 2);
#pragma omp taskwait
  return a + b;
}

static void flat(long count, double seconds) {
  for (; tasks < count; tasks++) {
#pragma omp task
    if (seconds > 0) spin(seconds);
  }
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
#ifdef USE_MPI
  MPI_Init(&argc, &argv);
#endif
  const char *graph = argv[1];
  long size = argc > 2 ? atol(argv[2]) : 0;
  double start = now();
#pragma omp parallel
#pragma omp single
  {
    if (!strcmp(graph, "fork-join")) fork_join();
    if (!strcmp(graph, "chain")) chain();
    if (!strcmp(graph, "wavefront")) wavefront();
    if (!strcmp(graph, "groups")) groups();
    if (!strcmp(graph, "flat")) flat(size, argc > 3 ? atof(argv[3]) : 0);
    if (!strcmp(graph, "fib")) fib((int)size);
  }
  printf("{\"tasks\": %ld, \"work_seconds\": %f, \"span_seconds\": %f, \"elapsed_seconds\": %f}\n", tasks, work, span,
         now() - start);
#ifdef USE_MPI
  MPI_Finalize();
#endif
}
