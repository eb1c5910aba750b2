// build: -O2
// A thread that waits for every signal receives the profiler's.
#include "check.h"

#include <sys/signalfd.h>

int main(void) {
  sigset_t all;
  struct signalfd_siginfo si;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, 0);
  spin(0.05);
  CHECK(sigtimedwait(&all, 0, &(struct timespec){0, 50000000}) == -1 && errno == EAGAIN);
  int fd = signalfd(-1, &all, SFD_NONBLOCK);
  spin(0.05);
  CHECK(read(fd, &si, sizeof si) == -1 && errno == EAGAIN);
  puts("OK");
}
