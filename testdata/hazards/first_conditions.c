// build: -pthread
// A program from before 2003 has conditions of another layout, and must reach the functions that know it.
#include "check.h"
#include <string.h>

#define FIRST(name)                             \
  __typeof__(pthread_cond_##name) first_##name; \
  __asm__(".symver first_" #name ", pthread_cond_" #name "@GLIBC_2.2.5")
FIRST(init);
FIRST(wait);
FIRST(timedwait);
FIRST(signal);
FIRST(broadcast);
FIRST(destroy);

// It is only a pointer, and the present functions would take what follows for a part of it.
static union {
  pthread_cond_t condition;
  unsigned char bytes[sizeof(pthread_cond_t)];
} old;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int turn;

static void *take_turns(void *parity) {
  pthread_mutex_lock(&mutex);
  for (int i = 0; i < 100; i++) {
    while (turn % 2 != (long)parity) CHECK(first_wait(&old.condition, &mutex) == 0);
    turn++;
    CHECK((parity ? first_signal(&old.condition) : first_broadcast(&old.condition)) == 0);
  }
  CHECK(parity || first_timedwait(&old.condition, &mutex, &(struct timespec){0, 1}) != EINVAL);
  pthread_mutex_unlock(&mutex);
  return NULL;
}

int main(void) {
  alarm(HUNG_SECONDS);
  memset(&old, 0xff, sizeof old);
  CHECK(first_init(&old.condition, NULL) == 0);
  pthread_t other = start(take_turns, (void *)1);
  take_turns(NULL);
  CHECK(pthread_join(other, NULL) == 0 && first_destroy(&old.condition) == 0);
  for (size_t i = sizeof(void *); i < sizeof old; i++) CHECK(old.bytes[i] == 0xff);
  spin(0.06);
  puts("OK");
}
