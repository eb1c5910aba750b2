// build: -O2 -pthread -Wl,-z,now
// Stack overflows are caught on a small alternate stack, time and again.
#include "check.h"

#include <setjmp.h>

static sigjmp_buf escape;
static char rescue[16384];
static volatile int endless = 1;

static void on(int s) {
  char here;
  CHECK(s == SIGSEGV && (size_t)(&here - rescue) < sizeof rescue);
  spin(0.003);
  siglongjmp(escape, 1);
}

static int dive(volatile char *above) {
  volatile char frame[200];
  frame[0] = *above;
  return endless ? dive(frame) + frame[0] : 0;
}

static void *overflow(void *a) {
  stack_t old;
  CHECK(sigaltstack(&(stack_t){.ss_sp = rescue, .ss_size = sizeof rescue}, &old) == 0 && old.ss_flags == SS_DISABLE);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on, .sa_flags = SA_ONSTACK}, 0);
  for (volatile int i = 0; i < 30; i++)
    if (!sigsetjmp(escape, 1)) dive(&(char){0});
  return a;
}

int main(void) {
  pthread_attr_t bounded;
  pthread_t t;
  pthread_attr_init(&bounded), pthread_attr_setstacksize(&bounded, 1 << 20);
  CHECK(pthread_create(&t, &bounded, overflow, 0) == 0 && pthread_join(t, 0) == 0);
  puts("OK");
}
