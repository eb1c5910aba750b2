// A tool that wraps MPI_Allreduce. It makes a call of its own, and says that it has seen the program's. It uses
// the profiling interface or, with BY_DLSYM, the next definition of the same name; it then takes over a binding too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef BY_DLSYM
int MPI_Init(int *argc, char ***argv) { return ((__typeof__(MPI_Init) *)dlsym(RTLD_NEXT, "MPI_Init"))(argc, argv); }
void mpi_init_(int *error) { ((__typeof__(mpi_init_) *)dlsym(RTLD_NEXT, "mpi_init_"))(error); }
#endif

int MPI_Allreduce(const void *sent, void *received, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  fprintf(stderr, "the tool saw MPI_Allreduce\n");
#ifdef BY_DLSYM
  int rank;
  MPI_Comm_rank(comm, &rank);
  __typeof__(MPI_Allreduce) *next = dlsym(RTLD_NEXT, "MPI_Allreduce");
  return next(sent, received, count, type, op, comm);
#else
  PMPI_Barrier(comm);
  return PMPI_Allreduce(sent, received, count, type, op, comm);
#endif
}
