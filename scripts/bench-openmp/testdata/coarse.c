// Programs of tasks that take milliseconds and touch no memory. Each prints its seconds.
//
//   coarse tree|uneven|wavefront|phases
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void work(long units) {
  unsigned long x = 3;
  for (long i = 0; i < units * 1000000; i++) {
    x *= x;
    __asm__ volatile("" : "+r"(x));
  }
}

// Divide and conquer, with work before and after the halves.
static void tree(int depth) {
  work(1 + depth);
  if (depth == 0) return;
#pragma omp task
  tree(depth - 1);
#pragma omp task
  tree(depth - 1);
#pragma omp taskwait
  work(depth);
}

// One task outlasts all the others together.
static void uneven(void) {
  for (int i = 0; i < 20; i++) {
#pragma omp task
    work(i == 0 ? 200 : 5);
  }
}

static void wavefront(void) {
  static char cell[5][5];
  (void)cell; // gcc does not count a dependence as a use
  for (int i = 1; i < 5; i++)
    for (int j = 1; j < 5; j++) {
#pragma omp task depend(in : cell[i - 1][j], cell[i][j - 1]) depend(out : cell[i][j])
      work(20);
    }
}

// Serial work, then an odd number of tasks, again and again.
static void phases(void) {
  for (int step = 0; step < 8; step++) {
    work(10);
    for (int i = 0; i < 3; i++) {
#pragma omp task
      work(10);
    }
#pragma omp taskwait
  }
}

int main(int argc, char **argv) {
  const char *shape = argc > 1 ? argv[1] : "";
  double began = omp_get_wtime();
#pragma omp parallel
#pragma omp single
  if (!strcmp(shape, "tree")) tree(6);
  else if (!strcmp(shape, "uneven")) uneven();
  else if (!strcmp(shape, "wavefront")) wavefront();
  else if (!strcmp(shape, "phases")) phases();
  else exit(2);
  printf("%.6f\n", omp_get_wtime() - began);
  return 0;
}
