// One rank exchanges messages with itself, eight calls deep, so that all the time goes to calls of MPI.
//
//   calls cost       prints the nanoseconds a call: of the first calls, which a measurement records, and of later ones
//   calls SECONDS    makes a million calls a second for that long
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
  DEPTH = 8,
  CALLS = 3,        // in an exchange
  EXCHANGES = 100,  // in a batch: so few that most batches are not interrupted
  BATCHES = 100,    // that are timed; the first allowance holds them all
  SPENDING = 1000,  // batches that use it up
};

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec * 1e9 + (double)t.tv_nsec;
}

static __attribute__((noinline)) void batch(int depth) {
  if (depth > 1) batch(depth - 1);
  for (int i = 0; depth == 1 && i < EXCHANGES; i++) {
    double in, out = i;
    MPI_Request requests[2];
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
    MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, ignored);
  }
  __asm__ volatile("");
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double median_cost(void) {
  double costs[BATCHES];
  for (int i = 0; i < BATCHES; i++) {
    double start = now();
    batch(DEPTH);
    costs[i] = (now() - start) / (EXCHANGES * CALLS);
  }
  qsort(costs, BATCHES, sizeof *costs, ascending);
  return costs[BATCHES / 2];
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (argc < 2 || !strcmp(argv[1], "cost")) {
    double first = median_cost();
    for (int i = 0; i < SPENDING; i++) batch(DEPTH);
    printf("%.1f %.1f\n", first, median_cost());
  } else {
    for (double due = now(), end = due + atof(argv[1]) * 1e9; due < end; due += EXCHANGES * CALLS * 1e3) {
      batch(DEPTH);
      while (now() < due) {}
    }
  }
  MPI_Finalize();
  return 0;
}
