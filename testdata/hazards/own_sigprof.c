// build: -O2
// The program owns SIGPROF and must see its own ticks and no others.
#include "check.h"

#include <sys/time.h>
static volatile sig_atomic_t n;

static void on(int s) {
  (void)s;
  n++;
}

int main(void) {
  signal(SIGPROF, on);
  spin(0.06);
  CHECK(n == 0);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 10000}}, 0);
  for (int i = 0; i < 200 && !n; i++)
    spin(0.01);
  spin(0.03);
  CHECK(n == 1);
  puts("OK");
}
