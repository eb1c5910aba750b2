// `causes loop|rotating|serial|lock` runs two threads that wait for each other for that reason.
// Work is counted in CPU time. Build with -pthread.
#include <pthread.h>
#include <string.h>

#include "burn.h"

enum { STEPS = 6 };
static const char *cause;
static pthread_barrier_t barrier;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

BURNER(prepare)
BURNER(solve)
BURNER(tally)

static int is(const char *name) { return !strcmp(cause, name); }

static inline __attribute__((always_inline)) void smooth(double seconds) {
  volatile double x = 1;
  double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int cell = 0; cell < 100000; cell++) {
      x = x * 0.5 + cell;
    }
  }
}

__attribute__((noinline)) void routine(int me) {
  burn(0.01);
  smooth(me ? 0.09 : 0.01);
}

static void *worker(void *number) {
  int me = (int)(long)number;
  for (int n = 0; n < STEPS; n++) {
    if (is("loop")) routine(me);
    if (is("rotating")) solve(me == n % 2 ? 0.12 : 0.03);
    if (is("lock")) {
      pthread_mutex_lock(&lock);
      tally(0.05);
      pthread_mutex_unlock(&lock);
    }
    solve(is("serial") ? 0.03 : is("lock") ? 0.002 : 0.01); // a woken thread may wait this long for a core
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  cause = argv[1];
  if (is("serial")) prepare(0.4);
  pthread_t threads[2];
  pthread_barrier_init(&barrier, NULL, 2);
  for (long i = 0; i < 2; i++) pthread_create(&threads[i], NULL, worker, (void *)i);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
