// echo_signals NUMBER... sends each signal to its parent, and waits until all have come back.
// The real-time ones carry a value.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (int i = 1; i < argc; i++) sigaddset(&awaited, atoi(argv[i]));
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  for (int i = 1; i < argc; i++) {
    int number = atoi(argv[i]);
    if (number < SIGRTMIN) kill(getppid(), number);
    else sigqueue(getppid(), number, (union sigval){.sival_int = -number});
  }
  for (int i = 1; i < argc; i++) {
    siginfo_t info;
    int number = sigwaitinfo(&awaited, &info);
    if (number < 0 || (number >= SIGRTMIN && info.si_value.sival_int != -number)) return printf("%d is wrong\n", number);
    sigdelset(&awaited, number);
  }
  puts("all came back");
}
