// build: -O2
// All 64 signals are blocked without libc's help. None may be pending, or end a wait.
#include "check.h"

static const unsigned long all = -1;

static void expect_silence(void) {
  sigset_t set;
  unsigned long pending = 0;
  spin(0.04);
  CHECK(sigpending(&set) == 0 && set.__val[0] == 0);
  spin(0.02);
  CHECK(syscall(SYS_rt_sigpending, &pending, 8) == 0 && pending == 0);
  CHECK(syscall(SYS_rt_sigtimedwait, &all, 0, &(struct timespec){0, 1000000}, 8) == -1 && errno == EAGAIN);
}

int main(void) {
  CHECK(IN_CHILD(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, 0, 8), expect_silence()) == 0);
  CHECK(IN_CHILD(bare(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, 0, 8), expect_silence()) == 0);
  puts("OK");
}
