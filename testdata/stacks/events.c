// Makes known numbers of page faults and context switches, each in a function of its own.
#include <sys/mman.h>
#include <unistd.h>

#include "stacks.h"

enum { PAGE = 4096, PAGES = 3000, NAPS = 100 };

FRAME int touch(void) {
  volatile char *pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return 1;
  madvise((void *)pages, PAGES * PAGE, MADV_NOHUGEPAGE);
  for (int i = 0; i < PAGES; i++) pages[i * PAGE] = 1;
  return 0;
}

FRAME int nap(void) {
  for (int i = 0; i < NAPS; i++)
    if (usleep(3000)) return 1;
  return 0;
}

BURNER(compute)

int main(void) {
  compute(0.1);
  return touch() || nap();
}
