// A small N-body code with a classic fault. Each pair of stars is visited once, so star i has
// STARS - i partners; giving each thread an equal block of stars overloads the first thread.
//
//   galaxy THREADS [cyclic]      "cyclic" deals the stars out in turn, which balances them
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STARS = 7000, MAX_THREADS = 8, SUBSTEPS = 700 };
static const double run_seconds = 2.5;

static double x[STARS], y[STARS], energy[STARS];
static int threads = 2, cyclic, steps, done;
static pthread_barrier_t barrier;

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void pair_energies(int first, int end, int stride) {
  for (int i = first; i < end; i += stride) {
    double sum = 0;
    for (int j = i + 1; j < STARS; j++) {
      double dx = x[j] - x[i], dy = y[j] - y[i];
      sum -= 1 / sqrt(dx * dx + dy * dy + 1e-3);
    }
    energy[i] = sum;
  }
}

__attribute__((noinline)) static void move_stars(int first, int end) {
  for (int i = first; i < end; i++)
    for (int k = 0; k < SUBSTEPS; k++) {
      x[i] -= 1e-5 * y[i];
      y[i] += 1e-5 * x[i];
    }
}

static void *simulate(void *number) {
  int me = (int)(long)number, first = STARS * me / threads, end = STARS * (me + 1) / threads;
  for (double stop = now() + run_seconds; !done;) {
    if (cyclic) pair_energies(me, STARS, threads);
    else pair_energies(first, end, 1);
    pthread_barrier_wait(&barrier);
    move_stars(first, end);
    if (me == 0) steps++, done = now() > stop;
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t team[MAX_THREADS];
  if (argc > 1) threads = atoi(argv[1]);
  if (threads < 1 || threads > MAX_THREADS) return fprintf(stderr, "usage: galaxy 1..%d [cyclic]\n", MAX_THREADS), 2;
  cyclic = argc > 2;
  for (int i = 0; i < STARS; i++) x[i] = sqrt(i) * cos(i), y[i] = sqrt(i) * sin(i);

  double start = now(), total = 0;
  pthread_barrier_init(&barrier, NULL, (unsigned)threads);
  for (long t = 0; t < threads; t++) pthread_create(&team[t], NULL, simulate, (void *)t);
  for (int t = 0; t < threads; t++) pthread_join(team[t], NULL);
  for (int i = 0; i < STARS; i++) total += energy[i];
  printf("galaxy: %d steps of %.1f ms, energy %.0f\n", steps, 1e3 * (now() - start) / steps, total);
  return 0;
}
