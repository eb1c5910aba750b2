// build: -O2 -pg
// -pg installs SIGPROF inside libc, past any sigaction wrapper. Writes gmon.out.
#include "check.h"

static struct sigaction gmon;
static volatile sig_atomic_t n;

static void on(int s, siginfo_t *i, void *u) {
  n++;
  gmon.sa_sigaction(s, i, u);
}

int main(void) {
  sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on, .sa_flags = SA_SIGINFO | SA_RESTART}, &gmon);
  spin(0.3);
  CHECK(n <= clock() / (CLOCKS_PER_SEC / 100) + 8); /* gprof expects 100 ticks per CPU second */
  puts("OK");
}
