// OpenMP threads share out a fixed amount of wall time, after a serial part that lasts as many
// seconds as the argument says. With -DFIXED the shares are even, and every line moves.
#include <omp.h>
#include <stdlib.h>

#include "burn.h"

#ifdef FIXED
#line 100
static const double skew = 0;
#else
static const double skew = 0.6;
#endif

WALL_BURNER(prepare)
WALL_BURNER(assemble)

int main(int argc, char **argv) {
  prepare(argc > 1 ? atof(argv[1]) : 0);
  for (int step = 0; step < 5; step++) {
#pragma omp parallel
    {
      int threads = omp_get_num_threads();
      double sign = threads == 1 ? 0 : omp_get_thread_num() == 0 ? 1 : -1;
      assemble(0.3 / threads * (1 + sign * skew));
      NO_TAIL_CALL();
    }
  }
  return 0;
}
