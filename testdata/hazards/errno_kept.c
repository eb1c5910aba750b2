// build: -O2 -pthread
// Neither a sample nor a wrapper that succeeds changes errno.
#include "check.h"

static void *work(void *a) {
  CHECK(errno == 0);
  return a;
}

int main(void) {
  sigset_t all;
  CHECK(errno == 0);
  errno = EDOM;
  spin(0.05);
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, 0);
  CHECK(IN_CHILD(CHECK(errno == EDOM)) == 0);
  spin(0.05);
  CHECK(errno == EDOM);
  pthread_join(start(work, 0), 0);
  puts("OK");
}
