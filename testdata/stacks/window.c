// Computes in three functions in turn, each until so many seconds after the program's start.
#include <stdio.h>
#include <stdlib.h>

#include "stacks.h"

#define PHASE(name) \
  FRAME void name(double until) { while (seconds_of(CLOCK_MONOTONIC) < until) burn(0.001); }
PHASE(early)
PHASE(middle)
PHASE(late)

int main(int argc, char **argv) {
  double start = seconds_of(CLOCK_MONOTONIC);
  if (argc != 4) return 2;
  early(start + atof(argv[1])), middle(start + atof(argv[2])), late(start + atof(argv[3]));
  puts("finished");
  return 0;
}
