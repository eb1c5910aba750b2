// build: -O2 -pthread
// A worker born with all signals blocked: no samples, and a stray pending signal.
#include "check.h"

static void *work(void *a) {
  sigset_t p;
  spin(0.1);
  sigpending(&p);
  for (int s = 1; s < 65; s++)
    CHECK(sigismember(&p, s) != 1);
  return a;
}

int main(void) {
  sigset_t all;
  pthread_t t;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, 0);
  pthread_create(&t, 0, work, 0);
  pthread_join(t, 0);
  puts("OK");
}
