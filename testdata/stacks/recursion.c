// Computes and then sleeps at the depth given.
#include <stdlib.h>
#include <unistd.h>

#include "stacks.h"

FRAME void bottom(void) {
  burn(0.15);
  usleep(100000);
  NO_TAIL_CALL();
}

FRAME void pong(int depth);
FRAME void ping(int depth) { depth > 0 ? pong(depth - 1) : bottom(); NO_TAIL_CALL(); }
FRAME void pong(int depth) { ping(depth - 1); NO_TAIL_CALL(); }
FRAME void top(int depth) { ping(depth); NO_TAIL_CALL(); }

int main(int argc, char **argv) {
  top(argc > 1 ? atoi(argv[1]) : 0);
  return 0;
}
