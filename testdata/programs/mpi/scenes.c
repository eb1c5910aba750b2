// Three ranks use each part of MPI, in a function for each. Rank 0 prints all that MPI has told it, so that a run
// that is measured can be compared with one that is not. With an argument they use what came with MPI 4 instead.
#include <mpi.h>
#include <setjmp.h>
#include <stdio.h>

#include "../burn.h"

#define SCENE static FRAME void
#define WORLD MPI_COMM_WORLD
#define TELL(...) (rank ? 0 : printf(__VA_ARGS__))

static int rank, in[64], out[64];
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE; // compilers take the constant for an empty array

static void tell(const MPI_Status *s) {
  int count;
  MPI_Get_count(s, MPI_INT, &count);
  TELL("source %d, tag %d, count %d\n", s->MPI_SOURCE, s->MPI_TAG, count);
}

static void tell_error(int code) {
  int class;
  MPI_Error_class(code, &class);
  TELL("error class %d\n", class);
}

SCENE blocking(void) {
  static char buffer[1024];
  MPI_Status s;
  MPI_Buffer_attach(buffer, sizeof buffer);
  if (rank == 0) {
    MPI_Send(out, 1, MPI_INT, 1, 7, WORLD);
    MPI_Ssend(out, 2, MPI_INT, 1, 7, WORLD);
    MPI_Bsend(out, 3, MPI_INT, 1, 7 + 1009, WORLD);
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 7, WORLD);
    MPI_Recv(in, 64, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    for (int i = 0; i < 3; i++) MPI_Recv(in, 64, MPI_INT, 0, MPI_ANY_TAG, WORLD, &s);
  } else {
    MPI_Send(out, 5, MPI_INT, 0, 8, WORLD);
  }
  MPI_Sendrecv(out, 1 + rank, MPI_INT, (rank + 1) % 3, 9, in, 64, MPI_INT, (rank + 2) % 3, 9, WORLD, &s);
  tell(&s);
}

SCENE requests(void) {
  MPI_Request r[4];
  MPI_Status s[4];
  int index, done = 0;
  if (rank == 0) {
    MPI_Irecv(in, 8, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &r[0]);
    MPI_Irecv(in + 8, 8, MPI_INT, 1, 1, WORLD, &r[1]);
    MPI_Wait(&r[1], &s[1]); // which overtakes the wildcard
    MPI_Waitany(2, r, &index, &s[0]);
    tell(&s[0]);
    tell(&s[1]);
    MPI_Irecv(in, 8, MPI_INT, 1, 2, WORLD, &r[0]);
    MPI_Irecv(in + 8, 8, MPI_INT, 1, 2, WORLD, &r[1]);
    MPI_Cancel(&r[0]);
    MPI_Isend(out, 1, MPI_INT, 1, 3, WORLD, &r[2]);
    MPI_Isend(out, 2, MPI_INT, 1, 3, WORLD, &r[3]);
    MPI_Wait(&r[2], MPI_STATUS_IGNORE);
    while (!done) MPI_Testall(4, r, &done, s);
    MPI_Test_cancelled(&s[0], &done);
    tell(&s[1]);
    TELL("index %d, cancelled %d, cleared %d\n", index, done, r[1] == MPI_REQUEST_NULL && r[3] == MPI_REQUEST_NULL);
    MPI_Isend(out, 3, MPI_INT, 1, 3, WORLD, &r[0]);
    MPI_Request_free(&r[0]);
  } else if (rank == 1) {
    for (int count = 1; count <= 2; count++) MPI_Send(out, count, MPI_INT, 0, 1, WORLD);
    for (int i = 0; i < 2; i++) MPI_Recv(in, 8, MPI_INT, 0, 3, WORLD, s);
    MPI_Send(out, 4, MPI_INT, 0, 2, WORLD);
    MPI_Irecv(in, 8, MPI_INT, 0, 3, WORLD, r);
    MPI_Waitsome(1, r, &done, &index, no_statuses);
  }
}

SCENE persistent(void) {
  MPI_Request r[2];
  MPI_Recv_init(in, 8, MPI_INT, MPI_ANY_SOURCE, 4, WORLD, &r[0]);
  MPI_Send_init(out, 2, MPI_INT, (rank + 1) % 3, 4, WORLD, &r[1]);
  for (int i = 0; i < 2; i++) {
    MPI_Startall(2, r);
    MPI_Waitall(2, r, no_statuses);
  }
  MPI_Wait(&r[0], MPI_STATUS_IGNORE);
  TELL("kept %d\n", r[0] != MPI_REQUEST_NULL);
  for (int i = 0; i < 2; i++) MPI_Request_free(&r[i]);
}

SCENE probes(void) {
  MPI_Message m;
  MPI_Request r;
  MPI_Status s;
  int found = 0;
  for (int count = 1; rank == 2 && count <= 3; count++) MPI_Send(out, count, MPI_INT, 0, 5, WORLD);
  if (rank) return;
  while (!found) MPI_Iprobe(MPI_ANY_SOURCE, 5, WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Mprobe(2, 5, WORLD, &m, &s);
  MPI_Recv(in, 8, MPI_INT, 2, 5, WORLD, &s);
  MPI_Mrecv(in, 8, MPI_INT, &m, &s);
  tell(&s);
  for (found = 0; !found;) MPI_Improbe(2, MPI_ANY_TAG, WORLD, &found, &m, &s);
  MPI_Imrecv(in, 8, MPI_INT, &m, &r);
  MPI_Wait(&r, &s);
  tell(&s);
}

static jmp_buf escape;
static void jump_out(MPI_Comm *comm, int *code, ...) {
  (void)comm;
  (void)code;
  longjmp(escape, 1);
}

static FRAME void meet(MPI_Comm comm) {
  MPI_Barrier(comm);
}

SCENE errors(void) {
  MPI_Errhandler handler;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  tell_error(MPI_Send(out, 1, MPI_INT, 3, 6, WORLD));
  tell_error(MPI_Send(out, 1, MPI_DATATYPE_NULL, 1, 6, WORLD));
  for (int i = 0; rank == 1 && i < 2; i++) MPI_Send(out, 2, MPI_INT, 0, 6, WORLD);
  for (int count = 1; rank == 0 && count <= 2; count++)
    tell_error(MPI_Recv(in, count, MPI_INT, 1, 6, WORLD, MPI_STATUS_IGNORE));
  MPI_Comm_create_errhandler(jump_out, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  if (!setjmp(escape)) MPI_Send(out, 1, MPI_INT, 3, 6, WORLD);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  meet(WORLD);
}

SCENE collectives(void) {
  int counts[] = {1, 2, 3}, places[] = {0, 8, 16}, own[] = {1 + rank, 1 + rank, 1 + rank};
  MPI_Request r[2];
  MPI_Bcast(out, 2, MPI_INT, 0, WORLD);
  MPI_Reduce(out, in, 3, MPI_INT, MPI_SUM, 2, WORLD);
  MPI_Allreduce(out, in, 0, MPI_INT, MPI_SUM, WORLD);
  MPI_Allgather(MPI_IN_PLACE, 99, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
  MPI_Scatterv(out, rank == 1 ? counts : NULL, places, rank == 1 ? MPI_INT : MPI_DATATYPE_NULL, in, 1 + rank, MPI_INT,
               1, WORLD);
  MPI_Alltoallv(out, counts, places, MPI_INT, in, own, places, MPI_INT, WORLD);
  MPI_Ibarrier(WORLD, &r[0]);
  MPI_Iallreduce(&rank, in, 1, MPI_INT, MPI_SUM, WORLD, &r[1]);
  MPI_Waitall(2, r, no_statuses);
  TELL("sum %d\n", in[0]);
}

SCENE communicators(void) {
  MPI_Comm reversed, part, copy, between, merged, pair, ring;
  MPI_Group all, two;
  MPI_Request r;
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  MPI_Comm_set_name(reversed, "reversed");
  MPI_Sendrecv_replace(in, 1, MPI_INT, 2 - (rank + 1) % 3, 0, 2 - (rank + 2) % 3, 0, reversed, MPI_STATUS_IGNORE);
  MPI_Comm_idup(reversed, &copy, &r);
  MPI_Wait(&r, MPI_STATUS_IGNORE);
  MPI_Comm_free(&reversed);
  MPI_Bcast(out, 1, MPI_INT, 0, copy);
  MPI_Comm_split(WORLD, rank == 1, 0, &part);
  MPI_Intercomm_create(part, 0, WORLD, rank != 1, 99, &between);
  if (rank == 0) MPI_Send(out, 1, MPI_INT, 0, 0, between);
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, between, MPI_STATUS_IGNORE);
  MPI_Intercomm_merge(between, rank == 1, &merged);
  MPI_Barrier(merged);
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 2, (int[]){2, 0}, &two);
  for (int i = 0; rank != 1 && i < 2; i++) {
    MPI_Comm_create_group(WORLD, two, 0, &pair);
    MPI_Comm_free(&pair);
  }
  MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &ring);
  MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, ring);
  MPI_Barrier(MPI_COMM_SELF);
}

SCENE one_sided(void) {
  MPI_Win w;
  MPI_Group all, other;
  int *memory;
  MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &w);
  MPI_Win_fence(0, w);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % 3, 0, 1, MPI_INT, w);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, w);
  TELL("put %d\n", memory[0]);
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 1, (int[]){2 - rank}, &other);
  if (rank == 0) {
    MPI_Win_post(other, 0, w);
    MPI_Win_wait(w);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, w);
    MPI_Get(in, 2, MPI_INT, 1, 0, 2, MPI_INT, w);
    MPI_Win_unlock(1, w);
  } else if (rank == 2) {
    MPI_Win_start(other, 0, w);
    MPI_Win_complete(w);
  }
  MPI_Win_free(&w);
}

SCENE files(void) {
  MPI_File f;
  MPI_Request r;
  MPI_File_open(WORLD, "scenes.data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &f);
  MPI_File_write_at_all(f, 8 * rank, out, 2, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_write_at(f, 32 + 4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iread_at(f, 32 + 4 * rank, in, 1, MPI_INT, &r);
  MPI_Wait(&r, MPI_STATUS_IGNORE);
  MPI_File_close(&f);
  TELL("read %d\n", in[0]);
}

#if MPI_VERSION >= 4
SCENE newer(void) {
  MPI_Request r[2];
  MPI_Sendrecv_c(out, 2, MPI_INT, (rank + 1) % 3, 1, in, 8, MPI_INT, (rank + 2) % 3, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Alltoallv_c(out, (MPI_Count[]){1, 1, 1}, (MPI_Aint[]){0, 1, 2}, MPI_INT, in, (MPI_Count[]){1, 1, 1},
                  (MPI_Aint[]){0, 1, 2}, MPI_INT, WORLD);
  MPI_Barrier_init(WORLD, MPI_INFO_NULL, &r[0]);
  for (int i = 0; i < 2; i++) {
    MPI_Start(&r[0]);
    MPI_Wait(&r[0], MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&r[0]);
  if (rank == 0) MPI_Psend_init(out, 1, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &r[1]);
  if (rank == 1) MPI_Precv_init(in, 1, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &r[1]);
  if (rank == 2) return;
  MPI_Start(&r[1]);
  if (rank == 0) MPI_Pready(0, r[1]);
  MPI_Wait(&r[1], MPI_STATUS_IGNORE);
  MPI_Request_free(&r[1]);
}
#else
static void newer(void) {}
#endif

int main(int argc, char **argv) {
  void (*const scenes[])(void) = {blocking,    requests,      persistent, probes, errors,
                                  collectives, communicators, one_sided,  files};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  if (argc > 1) newer();
  for (size_t i = 0; argc == 1 && i < sizeof scenes / sizeof *scenes; i++) scenes[i]();
  MPI_Finalize();
  return 0;
}
