// A stand-in with MPICH's interface for a job of 100,000 ranks, which counts the ranks that it is asked to translate.
// Without LIBRARY, a program that makes a communicator of them all, sends with many tags, and prints the count.
enum { RANKS = 100000, WORLD = 0x44000000, MADE = 0x44000007, GROUP = 0x48000007, BYTE = 0x4c00010d };

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_create_group(int comm, int group, int tag, int *made);
int MPI_Send(const void *buffer, int count, int type, int peer, int tag, int comm);
int translations(void);

#ifdef LIBRARY
#pragma GCC diagnostic ignored "-Wunused-parameter" // MPI fixes them

static int translated;

int translations(void) { return translated; }

int MPI_Init(int *argc, char ***argv) { return 0; }
int MPI_Send(const void *buffer, int count, int type, int peer, int tag, int comm) { return 0; }

int PMPI_Group_translate_ranks(int group, int count, const int *ranks, int other, int *answers) {
  for (int i = 0; i < count; i++) answers[i] = ranks[i];
  translated += count;
  return 0;
}

static int answer(int *where, int value) {
  *where = value;
  return 0;
}

int MPI_Comm_create_group(int comm, int group, int tag, int *made) { return answer(made, MADE); }
int PMPI_Comm_group(int comm, int *group) { return answer(group, GROUP); }
int PMPI_Comm_rank(int comm, int *rank) { return answer(rank, 0); }
int PMPI_Comm_test_inter(int comm, int *inter) { return answer(inter, 0); }
int PMPI_Comm_size(int comm, int *size) { return answer(size, RANKS); }
int PMPI_Group_size(int group, int *size) { return answer(size, RANKS + 1); } // as MPICH 5 may

#define IDLE(name) int name(void) { return 0; }
IDLE(MPIR_Dup_fn) IDLE(PMPI_Cart_shift) IDLE(PMPI_Cartdim_get) IDLE(PMPI_Comm_remote_group)
IDLE(PMPI_Dist_graph_neighbors) IDLE(PMPI_Dist_graph_neighbors_count) IDLE(PMPI_Error_class) IDLE(PMPI_Get_elements_x)
IDLE(PMPI_Graph_neighbors) IDLE(PMPI_Graph_neighbors_count) IDLE(PMPI_Group_free) IDLE(PMPI_Test_cancelled)
IDLE(PMPI_Topo_test) IDLE(PMPI_Type_size_x)
#else
#include <stdio.h>

#include "../burn.h"

int main(int argc, char **argv) {
  int made;
  burn(0.03);
  MPI_Init(&argc, &argv);
  MPI_Comm_create_group(WORLD, GROUP, 0, &made);
  for (int tag = 0; tag < 1000; tag++) MPI_Send(&made, 1, BYTE, RANKS - 1, tag, made);
  printf("%d\n", translations());
  return 0;
}
#endif
