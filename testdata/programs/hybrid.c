// MPI ranks of two OpenMP threads each. Thread 1 of rank 1 has most of the work.
#include <mpi.h>
#include <omp.h>

#include "burn.h"

BURNER(flux)

int main(int argc, char **argv) {
  int rank, provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 2; step++) {
#pragma omp parallel num_threads(2)
    {
      flux(rank == 1 && omp_get_thread_num() == 1 ? 0.25 : 0.03);
      NO_TAIL_CALL();
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
