// build: -O2
// A signal handler may call _exit, fork and exec, whatever it has interrupted.
#include "check.h"

#include <sys/time.h>

static int way;

static void on(int s) {
  (void)s;
  if (way == 1) CHECK(IN_CHILD(spin(0.005)) == 0);
  if (way == 2) execl("/bin/sh", "sh", "-c", "exit 3", (char *)0);
  _exit(3);
}

static void victim(int round) {
  signal(SIGALRM, on);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 8000 + 311 * round}}, 0);
  for (;;)
    if (round % 2) execl("/nonexistent", "none", (char *)0);
}

int main(void) {
  for (int round = 0; round < 18; round++) {
    double began = now();
    way = round % 3;
    CHECK(IN_CHILD(victim(round)) == 3 << 8);
    CHECK(now() - began < 4);
  }
  puts("OK");
}
