// build: -O2 -pthread
// A process ends with its last thread, and with that thread's status, however the thread leaves.
#include "check.h"

static void *returns(void *a) { return spin(0.03), a; }

static void *leaves(void *first) {
  pthread_join((pthread_t)first, 0);
  spin(0.02);
  bare(SYS_exit, 0, 0, 0, 0);
  return 0;
}

int main(void) {
  CHECK(IN_CHILD(start(returns, 0), pthread_exit(0)) == 0);
  CHECK(IN_CHILD(start(leaves, (void *)pthread_self()), pthread_exit(0)) == 0);
  CHECK(IN_CHILD(spin(0.03), syscall(SYS_exit, 7)) == 7 << 8);
  CHECK(IN_CHILD(spin(0.03), bare(SYS_exit, 9, 0, 0, 0)) == 9 << 8);
  puts("OK");
}
