// build: -O2 -pthread
// Named regions with odd names, stale ids, missed stops, a million names, longjmp, fork and dead threads.
#include "check.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "../../internal/annotations/hpcimb.h"

static jmp_buf escape;
static hpcimb_region shared;
static ucontext_t home, away;

static void odd_names(void) {
  enum { HUGE = 1 << 20 };
  char *huge = calloc(HUGE + 1, 1);
  memset(huge, 'x', HUGE);
  const char *names[] = {NULL, "", huge, "\xff\xfe<b>\033[31m;\"\n"};
  for (int i = 0; i < 4; i++) {
    hpcimb_region r = hpcimb_region_start(names[i]);
    spin(0.02);
    hpcimb_region_stop(r);
    hpcimb_region_stop(r), hpcimb_region_yield(r), hpcimb_region_resume(r);
  }
  free(huge);
  hpcimb_region_stop((hpcimb_region){0}), hpcimb_region_resume((hpcimb_region){UINT64_MAX});
}

static __attribute__((noinline)) void jump_out(void) {
  hpcimb_region_start("jumped out of");
  longjmp(escape, 1);
}

static void *leave_open(void *unused) { return shared = hpcimb_region_start("outlives its thread"), unused; }
static void *stop_shared(void *unused) { return hpcimb_region_stop(shared), unused; }

static void coroutine(void) { shared = hpcimb_region_start("outlives its stack"), swapcontext(&away, &home); }

static void lose_stack(void) {
  enum { SIZE = 256 << 10 };
  getcontext(&away);
  away.uc_stack = (stack_t){.ss_sp = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                            .ss_size = SIZE};
  makecontext(&away, coroutine, 0);
  swapcontext(&home, &away);
  munmap(away.uc_stack.ss_sp, SIZE);
  spin(0.01);
  hpcimb_region_stop(shared);
}

static long resident_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(void) {
  errno = EDOM;
  shared = hpcimb_region_start("stopped elsewhere");
  CHECK(errno == EDOM);
  CHECK(IN_CHILD(spin(0.02), hpcimb_region_stop(shared)) == 0);
  pthread_join(start(stop_shared, 0), 0);
  odd_names();
  lose_stack();
  pthread_join(start(leave_open, 0), 0);
  hpcimb_region_stop(shared);

  long before = resident_kib();
  char name[] = "name ......";
  for (int i = 0; i < 1000000; i++) {
    for (int digit = 5, rest = i; digit < 11; digit++, rest /= 10) name[digit] = (char)('0' + rest % 10);
    hpcimb_region r = hpcimb_region_start(name);
    if (i % 2) hpcimb_region_stop(r);
    else hpcimb_region_yield(r);
  }
  for (volatile int i = 0; i < 100000; i++)
    if (!setjmp(escape)) jump_out();
  spin(0.02);
  CHECK(resident_kib() - before < 32 << 10);
  puts("OK");
}
