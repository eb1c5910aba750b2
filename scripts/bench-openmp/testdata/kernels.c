// Kernels that do little but make tasks or take chunks. Each prints its seconds.
//
//   kernels fib N                 two tasks a call, with no cutoff
//   kernels tree COUNT STEPS      a binary tree of tasks, each of STEPS
//   kernels flat COUNT STEPS      tasks from one producer
//   kernels chunks COUNT STEPS    a dynamic loop with chunks of one iteration
//   kernels step                  prints the seconds that one step takes
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A fixed amount of work: spinning on a clock would hide the time that is taken from it.
static void work(long steps) {
  unsigned long x = 3;
  for (long i = 0; i < steps; i++) {
    x *= x;
    __asm__ volatile("" : "+r"(x));
  }
}

static long fib(long n) {
  if (n < 2) return n;
  long a, b;
#pragma omp task shared(a)
  a = fib(n - 1);
#pragma omp task shared(b)
  b = fib(n - 2);
#pragma omp taskwait
  return a + b;
}

static void tree(long count, long steps) {
  if (count == 0) return;
#pragma omp task
  {
    work(steps);
    tree(count / 2, steps);
    tree((count - 1) / 2, steps);
#pragma omp taskwait
  }
}

static void flat(long count, long steps) {
  for (long i = 0; i < count; i++) {
#pragma omp task
    work(steps);
  }
}

static double step(void) {
  enum { STEPS = 1000000 };
  double least = 1;
  for (int i = 0; i < 50; i++) {
    double began = omp_get_wtime();
    work(STEPS);
    double seconds = omp_get_wtime() - began;
    if (seconds < least) least = seconds;
  }
  return least / STEPS;
}

int main(int argc, char **argv) {
  const char *kernel = argc > 1 ? argv[1] : "";
  long count = argc > 2 ? atol(argv[2]) : 0, steps = argc > 3 ? atol(argv[3]) : 0;
  if (!strcmp(kernel, "step")) return printf("%g\n", step()) < 0;
#pragma omp parallel
  work(1); // starts the team before the clock

  double began = omp_get_wtime();
#pragma omp parallel
  if (!strcmp(kernel, "chunks")) {
#pragma omp for schedule(dynamic)
    for (long i = 0; i < count; i++) work(steps);
  } else {
#pragma omp single
    if (!strcmp(kernel, "fib")) fib(count);
    else if (!strcmp(kernel, "tree")) tree(count, steps);
    else if (!strcmp(kernel, "flat")) flat(count, steps);
    else exit(2);
  }
  printf("%.6f\n", omp_get_wtime() - began);
  return 0;
}
