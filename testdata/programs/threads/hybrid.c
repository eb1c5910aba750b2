// Ranks whose OpenMP teams meet between calls of MPI. The reduction's operator makes calls within MPI.
#include <mpi.h>
#include <pthread.h>

static volatile int sink;

static void meet_nobody(void *in, void *out, int *count, MPI_Datatype *type) {
  (void)in, (void)out, (void)count, (void)type;
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, 1);
  pthread_barrier_wait(&barrier);
}

int main(int argc, char **argv) {
  int provided, value = 0;
  MPI_Op operator;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Op_create(meet_nobody, 1, &operator);
  for (int step = 0; step < 3; step++) {
#pragma omp parallel num_threads(2)
    sink = step;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, operator, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
