// build: -O2 -pthread
// Deferred and asynchronous cancellation run their clean-up, wherever a sample falls.
#include "check.h"

static volatile int ready, cleaned;

static void clean(void *a) { (void)a, cleaned++; }

static void *work(void *asynchronous) {
  pthread_cleanup_push(clean, 0);
  if (asynchronous) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, 0);
  for (ready = 1;;)
    if (!asynchronous) spin(0.0005), usleep(1);
  pthread_cleanup_pop(0);
  return 0;
}

int main(void) {
  for (long i = 0; i < 40; i++) {
    void *result;
    ready = 0;
    pthread_t t = start(work, (void *)(i % 2));
    while (!ready) usleep(100);
    usleep(i * 150);
    CHECK(pthread_cancel(t) == 0 && pthread_join(t, &result) == 0 && result == PTHREAD_CANCELED && cleaned == i + 1);
  }
  puts("OK");
}
