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

static void *idle(void *a) {
  struct epoll_event event;
  CHECK(epoll_wait(epoll_create1(0), &event, 1, -1) == 0);
  return a;
}

int main(void) {
  start(idle, 0);
  usleep(20000);
  struct sigaction action = {.sa_sigaction = on, .sa_flags = SA_SIGINFO};
  sigaction(SIGPROF, &action, 0);
  CHECK(sigaction(SIGPROF, 0, &action) == 0 && action.sa_sigaction == on);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 4000}, {0, 4000}}, 0);
  while (ticks < 40) spin(0.001);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, 0);
  puts("OK");
}
