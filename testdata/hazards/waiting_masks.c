// build: -O2
// A handler with SA_ONSTACK runs with the mask of the call that it interrupts, and may be left for another context.
#include "check.h"

#include <poll.h>
#include <ucontext.h>

static volatile int calls, nested;
static ucontext_t home, away;

static void count(int number) { calls += number != 0; }

static void raise_other(int number) {
  int before = calls;
  raise(SIGUSR2);
  nested = number && calls != before;
}

static void leave(int number) { CHECK(number && swapcontext(&away, &home) == 0); }

static void coroutine(void) { raise(SIGHUP), calls++; }

static void handle(int number, void (*handler)(int), int flags) {
  CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK | flags}, 0) == 0);
}

int main(void) {
  static char stack[256 << 10];
  sigset_t none, both;
  sigemptyset(&none), sigemptyset(&both), sigaddset(&both, SIGUSR1), sigaddset(&both, SIGUSR2);
  handle(SIGUSR1, count, 0), handle(SIGUSR2, count, 0), handle(SIGALRM, raise_other, 0);
  handle(SIGHUP, leave, (int)SA_RESETHAND);

  sigprocmask(SIG_BLOCK, &both, 0);
  raise(SIGUSR1), raise(SIGUSR2);
  sigsuspend(&none);
  CHECK(calls == 2);

  sigemptyset(&none), sigaddset(&none, SIGALRM);
  sigprocmask(SIG_SETMASK, &none, 0);
  raise(SIGALRM);
  CHECK(ppoll(0, 0, 0, &both) == -1 && !nested && calls == 3);

  getcontext(&away);
  away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack}, away.uc_link = &home;
  makecontext(&away, coroutine, 0);
  swapcontext(&home, &away);
  spin(0.07);
  swapcontext(&home, &away);
  struct sigaction reset;
  CHECK(calls == 4 && sigaction(SIGHUP, 0, &reset) == 0);
  CHECK(!(reset.sa_flags & SA_SIGINFO) && !sigismember(&reset.sa_mask, SIGTERM));
  puts("OK");
}
