// build: -O2
// pause and sigsuspend must return only for the program's own signal.
#include "check.h"

static volatile sig_atomic_t got;

static void on(int s) {
  (void)s;
  got++;
}

static void later(void) {
  pid_t p = getpid();
  if (!fork()) {
    spin(0.1);
    kill(p, SIGUSR1);
    _exit(0);
  }
}

int main(void) {
  sigset_t none;
  sigemptyset(&none);
  signal(SIGUSR1, on);
  later();
  pause();
  CHECK(got == 1);
  later();
  sigsuspend(&none);
  CHECK(got == 2);
  while (wait(0) > 0) {
  }
  puts("OK");
}
