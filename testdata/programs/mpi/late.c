// Of two ranks, the second is late as a sender, as a receiver and for a barrier.
#include <mpi.h>
#include <unistd.h>

#include "../burn.h"

enum { STEPS = 5, NAP_MICROSECONDS = 60000 };

static int rank, token;

static void delay(void) {
  if (rank == 1) usleep(NAP_MICROSECONDS);
}

static FRAME void late_sender(void) {
  delay();
  if (rank == 1) MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  else MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  token++;
}

static FRAME void late_receiver(void) {
  delay();
  if (rank == 1) MPI_Recv(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  else MPI_Ssend(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  token++;
}

static FRAME void late_member(void) {
  delay();
  MPI_Barrier(MPI_COMM_WORLD);
  token++;
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < STEPS; step++) {
    late_sender();
    late_receiver();
    late_member();
  }
  return MPI_Finalize();
}
