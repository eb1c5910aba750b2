// build: -O2
// SIGPROF without a handler kills, whoever sends it; SIGURG without one does nothing.
#include "check.h"

#include <sys/time.h>

int main(void) {
  CHECK(IN_CHILD(spin(0.02), kill(getpid(), SIGPROF), spin(5)) == SIGPROF);
  CHECK(IN_CHILD(setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 20000}}, 0), spin(20)) == SIGPROF);
  CHECK(IN_CHILD(spin(0.02), kill(getpid(), SIGURG), spin(0.02)) == 0);
  spin(0.1);
  puts("OK");
}
