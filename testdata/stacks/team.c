// Computes and sleeps in two threads, of OpenMP if it is built for that.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "stacks.h"

BURNER(compute)

FRAME void *member(void *unused) {
  compute(0.1);
  usleep(100000);
  return unused;
}

int main(void) {
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
  member(NULL);
#else
  pthread_t other;
  if (pthread_create(&other, NULL, member, NULL)) return 1;
  member(NULL);
  pthread_join(other, NULL);
#endif
  puts("finished");
  return 0;
}
