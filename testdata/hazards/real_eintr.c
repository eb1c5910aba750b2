// build: -O2
// The program's own signal must still interrupt: catches blind retry and blind restart.
#include "check.h"

#include <poll.h>
static volatile sig_atomic_t got;

static void on(int s) {
  (void)s;
  got = 1;
}

int main(void) {
  pid_t p = getpid();
  signal(SIGUSR1, on);
  if (!fork()) {
    spin(0.1);
    kill(p, SIGUSR1);
    _exit(0);
  }
  CHECK(poll(0, 0, HUNG_SECONDS * 1000) == -1 && errno == EINTR);
  CHECK(got);
  wait(0);
  puts("OK");
}
