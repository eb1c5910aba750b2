// Makes 10,000 short threads, or recurses deeply by ever new paths. Prints its peak memory in KiB.
#include "../check.h"

#include <string.h>

static void *brief(void *a) { return a; }

static volatile unsigned long sink;

#define DIVE(name)                                                        \
  static __attribute__((noinline)) void name(int depth, unsigned path) {  \
    path = path * 1664525 + 1013904223;                                   \
    if (depth) (path >> 31 ? left : right)(depth - 1, path);              \
    else spin(0.001);                                                     \
    sink += sizeof #name;                                                 \
  }
static void left(int, unsigned), right(int, unsigned);
DIVE(left)
DIVE(right)

int main(int argc, char **argv) {
  CHECK(argc == 2);
  if (!strcmp(argv[1], "threads")) {
    for (int i = 0; i < 10000; i++) pthread_join(start(brief, 0), 0);
  } else {
    for (unsigned i = 0; clock() < CLOCKS_PER_SEC * 0.7; i++) left(100000, i);
  }
  char line[256];
  long peak = 0;
  for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
    sscanf(line, "VmHWM: %ld", &peak);
  printf("%ld\n", peak);
}
