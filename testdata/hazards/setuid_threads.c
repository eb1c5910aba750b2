// build: -O2 -pthread
// glibc spreads a change of user to all threads with a signal that the agent may be sharing.
#include "check.h"

static volatile int stop;

static void *work(void *a) {
  while (!stop) spin(0.001);
  return a;
}

int main(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, 0);
  pthread_t t = start(work, 0);
  for (int i = 0; i < 10; i++) {
    CHECK(setgid(getgid()) == 0 && seteuid(geteuid()) == 0 && setuid(getuid()) == 0);
    spin(0.01);
  }
  stop = 1;
  pthread_join(t, 0);
  puts("OK");
}
