// build: -O2 -pthread -Wl,-z,now -lm
// Allocation on the smallest stacks, in thread destructors and with arithmetic traps set, while
// other threads free the blocks, and while the process forks.
#include "check.h"

#include <fenv.h>
#include <limits.h>
#include <stdatomic.h>

static void *_Atomic shared[64];
static _Atomic int over;
static pthread_key_t key;

static void exchange(unsigned i) {
  errno = 4242;
  void *block = malloc(1 + i * 37 % 5000);
  CHECK(block && (errno == 4242 || errno == ENOMEM));
  free(atomic_exchange(&shared[i % 64], block));
}

static void on_thread_end(void *block) { free(block), exchange(7); }

static void *work(void *a) {
  volatile char used[8192];
  for (size_t i = 0; i < sizeof used; i++) used[i] = 1;
  pthread_setspecific(key, malloc(100));
  feclearexcept(FE_ALL_EXCEPT), feenableexcept(FE_ALL_EXCEPT);
  for (unsigned i = 0; !over; i++) exchange(i);
  CHECK(!fetestexcept(FE_ALL_EXCEPT));
  return a;
}

int main(void) {
  pthread_attr_t small;
  pthread_t threads[3];
  pthread_attr_init(&small);
  CHECK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0 && pthread_key_create(&key, on_thread_end) == 0);
  for (int i = 0; i < 3; i++) CHECK(pthread_create(&threads[i], &small, work, 0) == 0);
  for (int round = 0; round < 8; round++) {
    CHECK(IN_CHILD(for (unsigned i = 0; i < 200; i++) exchange(i)) == 0);
    pid_t child = vfork();
    if (!child) _exit(0);
    CHECK(waitpid(child, 0, 0) == child);
    spin(0.008);
  }
  over = 1;
  for (int i = 0; i < 3; i++) CHECK(pthread_join(threads[i], 0) == 0);
  puts("OK");
}
