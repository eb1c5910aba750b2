/* The aliases of MPI libraries. */
int ompi_barrier_f(int x) { return x + 1; }
int MPI_BARRIER(int) __attribute__((alias("ompi_barrier_f")));
int mpi_barrier_(int) __attribute__((alias("ompi_barrier_f")));

int PMPI_Comm_rank(int x) { return x + 2; }
int MPI_Comm_rank(int) __attribute__((weak, alias("PMPI_Comm_rank")));

int ompi_mpi_finalize(int x) { return x + 3; }
int mpi_setup(int x) { return x + 4; }

#ifdef WITH_INIT
int PMPI_Init(int x) { return x + 5; }
#endif
