// build: -O2 -D_FORTIFY_SOURCE=2
// Short sleeps between bursts of work, by syscall(), inline assembly and the fortified calls.
#include "check.h"

#include <poll.h>
#include <sys/timerfd.h>

int main(int argc, char **argv) {
  (void)argv;
  struct timespec nap = {0, 100000};
  struct pollfd none[2] = {{.fd = -1}, {.fd = -1}};
  char ticks[16];
  sigset_t empty;
  sigemptyset(&empty);
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  for (double end = now() + 0.2; now() < end; spin(0.0004)) {
    CHECK(syscall(SYS_nanosleep, &nap, 0) == 0);
    CHECK(bare(SYS_nanosleep, (long)&nap, 0, 0, 0) == 0);
    CHECK(ppoll(none, argc, &nap, &empty) == 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = nap}, 0);
    CHECK(read(timer, ticks, 8 * argc) == 8);
  }
  puts("OK");
}
