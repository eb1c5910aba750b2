// build: -O1 -pthread
// Threads, signals, a fork and the heap, for building with each sanitizer.
#include "check.h"

static void on(int s) { (void)s; }

static void *work(void *block) {
  spin(0.03);
  free(block);
  return 0;
}

int main(void) {
  for (int round = 0; round < 2; round++) {
    pthread_t a = start(work, malloc(10)), b = start(work, malloc(20));
    pthread_join(a, 0), pthread_join(b, 0);
    CHECK(IN_CHILD(spin(0.02)) == 0);
    signal(SIGURG, on);
    raise(SIGURG);
  }
  puts("OK");
}
