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
  // gprof expects 100 signals a second of the clock that its timer goes by. That clock is charged whole ticks, so on a
  // busy machine it runs well ahead of the exact CPU time.
  const clockid_t profiling_clock = -8; // the kernel's CPUCLOCK_PROF, for this process
  long signals = n;
  struct timespec charged;
  CHECK(clock_gettime(profiling_clock, &charged) == 0);
  CHECK(signals <= charged.tv_sec * 100 + charged.tv_nsec / 10000000 + 1);
  puts("OK");
}
