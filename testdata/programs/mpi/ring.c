// The calls of bindings.F90 in C, as a program, or as a library for ../host.c.
#include <mpi.h>
#include <stdio.h>

int main(void) {
  int rank, sent[3], received[8];
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Comm copy;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  sent[0] = sent[1] = sent[2] = rank + 1;
  MPI_Irecv(received, 8, MPI_INT, MPI_ANY_SOURCE, 5, copy, &requests[0]);
  MPI_Isend(sent, 3, MPI_INT, 1 - rank, 5, copy, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  MPI_Allreduce(received, sent, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%d\n", sent[0]);
  MPI_Finalize();
  return 0;
}
