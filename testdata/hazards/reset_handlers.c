// build: -O2
// Every signal is set to its default, through libc and through syscall(), and none was handled before.
#include "check.h"

static void by_libc(void) {
  for (int s = 1; s <= 64; s++) {
    void (*old)(int) = signal(s, SIG_DFL);
    CHECK(old == SIG_DFL || old == SIG_IGN || old == SIG_ERR);
  }
}

static void by_syscall(void) {
  long action[4] = {0};
  for (int s = 1; s <= 64; s++) syscall(SYS_rt_sigaction, s, action, 0, 8);
}

int main(void) {
  CHECK(IN_CHILD(spin(0.02), by_libc(), spin(0.05)) == 0);
  CHECK(IN_CHILD(spin(0.02), by_syscall(), spin(0.05)) == 0);
  puts("OK");
}
