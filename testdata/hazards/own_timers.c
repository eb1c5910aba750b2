// build: -O2 -pthread -lrt
// The program's POSIX timers deliver their own values, by signal and by thread.
#include "check.h"

static volatile int mine, foreign, calls;

static void on(int s, siginfo_t *info, void *context) {
  (void)s, (void)context;
  if (info->si_code == SI_TIMER && info->si_value.sival_int == 42) mine++;
  else foreign++;
}

static void call(union sigval value) { calls = value.sival_int; }

int main(void) {
  const struct itimerspec often = {{0, 5000000}, {0, 5000000}};
  int signals[] = {SIGPROF, SIGURG, SIGRTMIN};
  timer_t timer;
  for (int i = 0; i < 3; i++) {
    sigaction(signals[i], &(struct sigaction){.sa_sigaction = on, .sa_flags = SA_SIGINFO}, 0);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signals[i], .sigev_value.sival_int = 42};
    CHECK(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 && timer_settime(timer, 0, &often, 0) == 0);
    for (mine = 0; mine < 4;) spin(0.001);
    CHECK(timer_delete(timer) == 0);
  }
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = call, .sigev_value.sival_int = 1};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &often, 0) == 0);
  while (!calls) spin(0.03);
  CHECK(foreign == 0);
  puts("OK");
}
