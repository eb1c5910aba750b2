// build: -O2 -U_FORTIFY_SOURCE
// A portable way to make a coroutine: take a signal on its stack, note the place, return, and jump back there later.
#include "check.h"

#include <setjmp.h>

enum { COUNT = 4, SIZE = 32 << 10 };
static jmp_buf home, places[COUNT];
static char stacks[COUNT][SIZE];
static int making, sum;

static void trampoline(int number) {
  volatile int mine[8];
  for (int i = 0; i < 8; i++) mine[i] = making;
  if (!setjmp(places[making])) return;
  for (;; (void)number) {
    spin(0.005);
    for (int i = 0; i < 8; i++) sum += mine[i];
    if (!setjmp(places[mine[0]])) longjmp(home, 1);
  }
}

int main(void) {
  CHECK(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = trampoline, .sa_flags = SA_ONSTACK}, 0) == 0);
  for (making = 0; making < COUNT; making++) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = stacks[making], .ss_size = SIZE}, 0) == 0);
    raise(SIGUSR2);
  }
  CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, 0) == 0);
  for (volatile int turn = 0; turn < 4 * COUNT; turn++)
    if (!setjmp(home)) longjmp(places[turn % COUNT], 1);
  CHECK(sum == 4 * 8 * (0 + 1 + 2 + 3));
  puts("OK");
}
