// build: -pthread -fno-builtin
// The program's own allocator takes a mutex, also while threads are made and end, and around a fork.
#include "check.h"

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), __libc_free(void *);

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

// Were the agent to allocate within a wrapper of the mutex, one of these would fail.
static __thread volatile int inside;
static void lock(void) {
  static int uses;
  if (inside++ || pthread_mutex_lock(&mutex)) abort();
  if (uses++ % 64 == 0) usleep(20);
}
static void unlock(void) {
  if (pthread_mutex_unlock(&mutex)) abort();
  inside--;
}
static void renew(void) {
  mutex = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  inside--;
}

#define LOCKED(call)    \
  lock();               \
  void *block = (call); \
  unlock();             \
  return block
void *malloc(size_t size) { LOCKED(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { LOCKED(__libc_calloc(count, size)); }
void *realloc(void *old, size_t size) { LOCKED(__libc_realloc(old, size)); }
void free(void *block) {
  lock();
  __libc_free(block);
  unlock();
}

static void *churn(void *unused) {
  for (int i = 0; i < 500; i++) free(malloc(100));
  return unused;
}

int main(void) {
  CHECK(pthread_atfork(lock, unlock, renew) == 0);
  for (int i = 0; i < 10; i++) {
    pthread_t threads[] = {start(churn, NULL), start(churn, NULL), start(churn, NULL)};
    CHECK(IN_CHILD(churn(NULL)) == 0);
    for (int j = 0; j < 3; j++) CHECK(pthread_join(threads[j], NULL) == 0);
  }
  spin(0.06);
  puts("OK");
}
