// Prints "ready", then the number of each signal that arrives, until SIGUSR2 does.
#include <signal.h>
#include <stdio.h>

int main(void) {
  sigset_t set;
  sigemptyset(&set);
  const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                         SIGALRM, SIGXCPU, SIGURG, SIGWINCH, SIGRTMIN + 3};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaddset(&set, numbers[i]);
  sigprocmask(SIG_BLOCK, &set, NULL);
  setlinebuf(stdout);
  puts("ready");
  for (int number = 0; number != SIGUSR2 && !sigwait(&set, &number);) printf("%d\n", number);
}
