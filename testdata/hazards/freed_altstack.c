// build: -O2 -pthread
// An alternate signal stack is freed and used for data, without being disabled. Its signal never comes again.
#include "check.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { SIZE = 64 << 10 };
enum use { NEVER, RETURNS, JUMPS, SETS_CONTEXT, BY_SYSCALL, USES };

static __thread enum use use;
static __thread sigjmp_buf place;
static __thread ucontext_t context;
static __thread volatile int handled;

static void on(int number) {
  handled = number;
  if (use == JUMPS) siglongjmp(place, 1);
  if (use == SETS_CONTEXT) setcontext(&context);
}

static void *try_all(void *unused) {
  for (use = NEVER; use < USES; use++) {
    char *volatile memory = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t stack = {.ss_sp = memory, .ss_size = SIZE};
    CHECK((use == BY_SYSCALL ? syscall(SYS_sigaltstack, &stack, 0) : sigaltstack(&stack, 0)) == 0);
    handled = 0;
    sigsetjmp(place, 1);
    getcontext(&context);
    if (use != NEVER && !handled) raise(SIGUSR1);
    memset(memory, 7, SIZE);
    spin(0.015);
    for (int i = 0; i < SIZE; i++) CHECK(((volatile char *)memory)[i] == 7);
    CHECK(munmap(memory, SIZE) == 0);
    spin(0.015);
  }
  return unused;
}

int main(void) {
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on, .sa_flags = SA_ONSTACK}, 0) == 0);
  try_all(0);
  handle_as_go_does();
  pthread_join(start(try_all, 0), 0);
  puts("OK");
}
