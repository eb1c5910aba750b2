// build: -O2 -Wl,-z,now
// The program's sigaltstack fits its own handler only; the profiler's overflows it.
#include "check.h"

#include <sys/auxv.h>
#include <sys/mman.h>

static void on(int s) {
  (void)s;
  spin(0.08);
}

int main(void) {
  size_t n = getauxval(AT_MINSIGSTKSZ);
  n = (n < 2048 ? 4096 : n) + 1024;
  char *m = mmap(0, 65536 + n, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(m, 65536, PROT_NONE);
  CHECK(sigaltstack(&(stack_t){.ss_sp = m + 65536, .ss_size = n}, 0) == 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on, .sa_flags = SA_ONSTACK}, 0);
  spin(0.05);
  raise(SIGUSR1);
  puts("OK");
}
