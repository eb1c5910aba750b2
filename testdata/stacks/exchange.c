// Two ranks exchange large and small messages, until the first has used enough CPU time.
#include <mpi.h>

#include "stacks.h"

enum { SIZE = 1 << 20 };

FRAME void exchange(int other) {
  static char out[SIZE], in[SIZE];
  double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + 0.3;
  for (int go_on = 1; go_on;) {
    MPI_Sendrecv(out, SIZE, MPI_CHAR, other, 0, in, SIZE, MPI_CHAR, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    go_on = seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;
    MPI_Allreduce(MPI_IN_PLACE, &go_on, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  }
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  exchange(1 - rank);
  return MPI_Finalize();
}
