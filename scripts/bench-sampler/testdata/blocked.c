// Keeps 256 threads blocked, or as many as its argument says, and prints the percentage of one core that the process
// uses meanwhile.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void *rest(void *unused) { return pause(), unused; }

static double read_clock(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  pthread_t thread;
  for (int i = 0; i < (argc > 1 ? atoi(argv[1]) : 256); i++) pthread_create(&thread, NULL, rest, NULL);
  double wall = read_clock(CLOCK_MONOTONIC), cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  sleep(2);
  printf("%.4f\n", 100 * (read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (read_clock(CLOCK_MONOTONIC) - wall));
  return 0;
}
