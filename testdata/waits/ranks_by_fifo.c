// Rank 0 waits for rank 1 at a FIFO, without MPI, and then for its standard input, which the launcher feeds.
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "../programs/burn.h"

BURNER(compute)

static FRAME int for_rank(int fifo) { return (int)read(fifo, &(char){0}, 1) + 1; }
static FRAME int own_input(void) { return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 300) + 1; }

int main(void) {
  int rank = atoi(getenv("OMPI_COMM_WORLD_RANK")), fifo = open("fifo", rank ? O_WRONLY : O_RDONLY);
  compute(0.1);
  if (rank) sleep(1);
  return rank ? 0 : !for_rank(fifo) || !own_input();
}
