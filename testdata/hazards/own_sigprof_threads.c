// build: -O2 -pthread
// The program's CPU timer fires on the same tick as the agent's; its signal belongs to the busy thread.
#include "check.h"

#include <sys/epoll.h>
#include <sys/time.h>

static __thread volatile int ticks;

// A profiler wants to see where the program was, and not the inside of another handler.
static void on(int s, siginfo_t *info, void *context) {
  CHECK(s == SIGPROF && info->si_code == SI_KERNEL && !sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR1));
  ticks++;
}

static volatile int started, strays;

static void *idle(void *a) {
  struct epoll_event event;
  started = 1;
  for (int fd = epoll_create1(0); epoll_wait(fd, &event, 1, -1) < 0;) strays++;
  return a;
}

int main(void) {
  start(idle, 0);
  while (!started) usleep(1000);
  usleep(20000);
  struct sigaction action = {.sa_sigaction = on, .sa_flags = SA_SIGINFO};
  sigaction(SIGPROF, &action, 0);
  CHECK(sigaction(SIGPROF, 0, &action) == 0 && action.sa_sigaction == on);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 4000}, {0, 4000}}, 0);
  while (ticks < 40) spin(0.001);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, 0);
  CHECK(strays <= 3); // on a busy machine the kernel sends the odd one elsewhere, with no profiler too
  puts("OK");
}
