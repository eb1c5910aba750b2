// build: -O2 -pthread -Wl,-z,now
// Threads with the smallest stack, most of it in use.
#include "check.h"

#include <limits.h>

static void *work(void *a) {
  volatile char used[8192];
  for (size_t i = 0; i < sizeof used; i++) used[i] = 1;
  spin(0.04);
  return a;
}

int main(void) {
  pthread_attr_t small;
  pthread_t t;
  pthread_attr_init(&small);
  CHECK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
  for (int i = 0; i < 3; i++) CHECK(pthread_create(&t, &small, work, 0) == 0 && pthread_join(t, 0) == 0);
  puts("OK");
}
