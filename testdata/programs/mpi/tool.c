// A tool that uses MPI's profiling interface. It makes a call of its own, and says that it has seen the program's.
#include <mpi.h>
#include <stdio.h>

int MPI_Allreduce(const void *sent, void *received, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  PMPI_Barrier(comm);
  fprintf(stderr, "the tool saw MPI_Allreduce\n");
  return PMPI_Allreduce(sent, received, count, type, op, comm);
}
