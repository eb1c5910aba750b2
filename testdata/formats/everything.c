// MPI ranks of two OpenMP threads each, which do all that a measurement can record.
#include <mpi.h>
#include <stdlib.h>

#include "burn.h"
#include "hpcimb.h"

BURNER(flux)
BURNER(refine)
BURNER(checkpoint)

void *volatile leaked;

static void step(int rank) {
  hpcimb_region solve = hpcimb_region_start("solve");
#pragma omp parallel for num_threads(2) schedule(dynamic)
  for (int cell = 0; cell < 4; cell++) flux(0.01 + 0.03 * rank);
  hpcimb_region_stop(solve);
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int patch = 0; patch < 3; patch++) {
#pragma omp task
    refine(0.005);
  }
  hpcimb_value("cells", 100 + 300 * rank);
  MPI_Barrier(MPI_COMM_WORLD);
  hpcimb_step();
}

int main(int argc, char **argv) {
  int rank, provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  leaked = malloc(64 << 20);
  for (int i = 0; i < 4; i++) step(rank);
  hpcimb_pause();
  checkpoint(0.05);
  MPI_Barrier(MPI_COMM_WORLD);
  hpcimb_unpause();
  MPI_Finalize();
}
