// echo_signals NUMBER... has a child send each signal to its parent, and waits until all have come back.
// The real-time ones carry a value.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (int i = 1; i < argc; i++) sigaddset(&awaited, atoi(argv[i]));
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  pid_t parent = getppid(), child = fork();
  for (int i = 1; !child && i < argc; i++) {
    int number = atoi(argv[i]);
    if (number < SIGRTMIN) kill(parent, number);
    else sigqueue(parent, number, (union sigval){.sival_int = -number});
  }
  if (!child) return prctl(PR_SET_PDEATHSIG, SIGKILL), pause(); // its end would be a signal too
  for (int i = 1; i < argc; i++) {
    siginfo_t info;
    int number = sigwaitinfo(&awaited, &info);
    if (number < 0 || (number >= SIGRTMIN && info.si_value.sival_int != -number))
      return printf("%d is wrong\n", number);
    sigdelset(&awaited, number);
  }
  puts("all came back");
}
