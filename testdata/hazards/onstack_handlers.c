// build: -O2 -pthread -D_FORTIFY_SOURCE=2 -frounding-math -lm
// Handlers with SA_ONSTACK run where the kernel would put them, and find all as it would be.
#include "check.h"

#include <fenv.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#define AUTODISARM (int)(1u << 31)
enum { SIZE = 64 << 10 };

static stack_t stack;
static volatile int calls, like_go;
static sigjmp_buf place;

static int on_stack(const void *address) { return (uintptr_t)address - (uintptr_t)stack.ss_sp < stack.ss_size; }

static int blocked(int number) {
  sigset_t set;
  CHECK(sigprocmask(SIG_BLOCK, 0, &set) == 0);
  return sigismember(&set, number);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_ONSTACK | flags}, told;
  sigaddset(&action.sa_mask, SIGHUP);
  CHECK(sigaction(number, &action, 0) == 0 && sigaction(number, 0, &told) == 0);
  CHECK(told.sa_sigaction == handler && (told.sa_flags & (SA_ONSTACK | SA_SIGINFO | SA_NODEFER)) == action.sa_flags);
  CHECK(sigismember(&told.sa_mask, SIGHUP) && !sigismember(&told.sa_mask, SIGTERM));
}

static void inner(int number, siginfo_t *info, void *context) {
  (void)info, (void)context;
  CHECK(on_stack(&number) && !blocked(number));
  calls++;
}

static void outer(int number, siginfo_t *info, void *context) {
  stack_t told;
  volatile char mine[256];
  memset((char *)mine, 1, sizeof mine);
  CHECK(on_stack(&told) && on_stack(info) && info->si_signo == number);
  CHECK(((ucontext_t *)context)->uc_stack.ss_sp == stack.ss_sp);
  CHECK(!like_go ||
        (!bare(SYS_sigaltstack, 0, (long)&told, 0, 0) && told.ss_sp == stack.ss_sp && told.ss_flags == SS_ONSTACK));
  raise(SIGUSR2);
  CHECK(blocked(number) && blocked(SIGHUP) && !blocked(SIGTERM));
  spin(0.02);
  raise(SIGUSR2);
  CHECK(sigaltstack(0, &told) == 0 && told.ss_sp == stack.ss_sp && told.ss_flags == SS_ONSTACK);
  CHECK(sigaltstack(&stack, 0) == -1 && errno == EPERM);
  for (size_t i = 0; i < sizeof mine; i++) CHECK(mine[i] == 1);
  fesetround(FE_DOWNWARD);
}

static void jump(int number, siginfo_t *info, void *context) { (void)info, (void)context, siglongjmp(place, number); }

static void disarmed(int number, siginfo_t *info, void *context) {
  stack_t told;
  (void)number, (void)info, (void)context;
  CHECK(on_stack(&told) && sigaltstack(0, &told) == 0 && told.ss_flags == SS_DISABLE);
  calls++;
}

static void deep(int number, siginfo_t *info, void *context) {
  volatile char room[2 << 20];
  (void)number, (void)info, (void)context;
  for (size_t i = sizeof room; i-- > 0;) room[i] = 1;
  calls += room[0];
}

// The stack lies above the frames that it interrupts, which a fortified jump must put up with.
static __attribute__((noinline)) void try_handlers(void) {
  stack_t told;
  calls = 0;
  CHECK(sigaltstack(&(stack_t){.ss_sp = stack.ss_sp, .ss_size = 1}, 0) == -1 && errno == ENOMEM);
  CHECK(sigaltstack(&stack, &told) == 0 && told.ss_flags == SS_DISABLE);
  handle(SIGUSR1, outer, SA_SIGINFO), handle(SIGUSR2, inner, SA_NODEFER);
  fesetround(FE_UPWARD);
  raise(SIGUSR1);
  CHECK(calls == 2 && fegetround() == FE_UPWARD && !blocked(SIGUSR1));
  fesetround(FE_TONEAREST);

  handle(SIGSEGV, jump, 0);
  for (volatile int i = 0; i < 1000; i++)
    if (!sigsetjmp(place, 1)) raise(SIGSEGV);
  CHECK(signal(SIGSEGV, SIG_DFL) == (void (*)(int))(void *)jump);

  stack.ss_flags = AUTODISARM;
  CHECK(sigaltstack(&stack, 0) == 0);
  handle(SIGUSR1, disarmed, 0);
  raise(SIGUSR1), raise(SIGUSR1);
  CHECK(calls == 4 && sigaltstack(0, &told) == 0 && told.ss_sp == stack.ss_sp && told.ss_flags == AUTODISARM);

  CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, 0) == 0);
  handle(SIGUSR1, deep, 0);
  raise(SIGUSR1);
  CHECK(calls == 5);
  spin(0.04);
}

static void *with_stack(void *unused) {
  char memory[SIZE];
  stack = (stack_t){.ss_sp = memory, .ss_size = sizeof memory};
  try_handlers();
  stack.ss_sp = 0;
  return unused;
}

int main(void) {
  with_stack(0);
  handle_as_go_does(), like_go = 1;
  pthread_attr_t roomy;
  pthread_t thread;
  CHECK(!pthread_attr_init(&roomy) && !pthread_attr_setstacksize(&roomy, 4 << 20));
  CHECK(!pthread_create(&thread, &roomy, with_stack, 0));
  pthread_join(thread, 0);
  puts("OK");
}
