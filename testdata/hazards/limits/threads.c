// threads COUNT STACK_KB has so many threads at once, each of which works for a moment.
// It prints its peak address space in kB.
#include "../check.h"

#include <string.h>

static pthread_barrier_t all;

static void *meet(void *unused) {
  pthread_barrier_wait(&all);
  return unused;
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  int count = atoi(argv[1]);
  pthread_t *threads = calloc(count, sizeof *threads);
  pthread_attr_t small;
  CHECK(threads && !pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, atoi(argv[2]) << 10));
  CHECK(!pthread_barrier_init(&all, 0, count + 1));
  for (int i = 0; i < count; i++) CHECK(pthread_create(&threads[i], &small, meet, 0) == 0);
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, 0, &timer) == 0);
  spin_wall(0.4); // the agent counts threads twice in that time
  meet(0);
  for (int i = 0; i < count; i++) pthread_join(threads[i], 0);
  char line[256];
  for (FILE *file = fopen("/proc/self/status", "r"); file && fgets(line, sizeof line, file);)
    if (!strncmp(line, "VmPeak:", 7)) printf("%ld\n", atol(line + 7));
}
