// build: -O2 -pthread -fopenmp -Wl,-z,now
// The calls in which the agent unwinds or records, on a coroutine's small stack. None may need much of it.
#include "check.h"

#include <string.h>
#include <ucontext.h>

#include "../../internal/annotations/hpcimb.h"

enum { MOST_USED = 3072, PAINT = 0x5a };

static ucontext_t home, away;
static unsigned char stack[64 << 10];
static volatile long sum;

static void work(void) {
  hpcimb_region r = hpcimb_region_start("tight");
  hpcimb_value("sum", 1);
  hpcimb_step();
  void *volatile block = malloc(1 << 20);
  free(block);
#pragma omp parallel num_threads(1)
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 2000; i++) {
#pragma omp task
      sum++;
    }
  }
  hpcimb_region_stop(r);
}

int main(void) {
  work(); // the loader binds the runtime's calls, which takes much of a stack
  memset(stack, PAINT, sizeof stack);
  getcontext(&away);
  away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack}, away.uc_link = &home;
  makecontext(&away, work, 0);
  swapcontext(&home, &away);
  size_t used = sizeof stack;
  while (stack[sizeof stack - used] == PAINT) used--;
  if (used > MOST_USED) return printf("FAIL %zu bytes of stack\n", used), 1;
  spin(0.07);
  puts("OK");
}
