// Two ranks call MPI in the pattern that the argument names. Where numbers matter, a message's size tells which it is.
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../burn.h"
#include "hpcimb.h"

#define PATTERN static FRAME void
#define WORLD MPI_COMM_WORLD

enum { LONGEST = 4000 };
static int rank;
static char out[LONGEST];
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE; // compilers take the constant for an empty array

// Receives with and without wildcards, some cancelled, which finish in any order.
PATTERN shuffle(void) {
  enum { ROUNDS = 40, RECEIVES = 12 };
  static char in[RECEIVES][LONGEST];
  unsigned seed = 1;
  for (int round = 0, size = 0; round < ROUNDS; round++) {
    MPI_Request r[RECEIVES];
    MPI_Status statuses[RECEIVES];
    int tags[RECEIVES], messages = 0;
    for (int i = 0; i < RECEIVES; i++) {
      int tag = rand_r(&seed) % 2, form = rand_r(&seed) % 4, cancelled = rand_r(&seed) % 6 == 0;
      if (!cancelled) tags[messages++] = tag;
      if (rank) continue;
      MPI_Irecv(in[i], LONGEST, MPI_CHAR, form & 1 ? MPI_ANY_SOURCE : 1, form == 3 ? MPI_ANY_TAG : tag, WORLD, &r[i]);
      if (cancelled) MPI_Cancel(&r[i]);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; rank && i < messages; i++) MPI_Send(out, ++size, MPI_CHAR, 0, tags[i], WORLD);
    for (int i = 0; !rank && i < RECEIVES; i++) MPI_Wait(&r[rand() % RECEIVES], MPI_STATUS_IGNORE);
    if (!rank) MPI_Waitall(RECEIVES, r, statuses);
    MPI_Barrier(WORLD);
  }
}

enum { THREADS = 3, EXCHANGES = 40 };
static MPI_Request handed_over[THREADS];

static void *exchange(void *number) {
  int tag = (int)(long)number;
  char in[LONGEST];
  for (int i = 1; i <= EXCHANGES; i++) {
    MPI_Request r[2];
    MPI_Irecv(in, LONGEST, MPI_CHAR, MPI_ANY_SOURCE, tag, WORLD, &r[0]);
    MPI_Isend(out, i, MPI_CHAR, !rank, tag, WORLD, &r[1]);
    for (int done = 0; !done; sched_yield()) MPI_Testall(2, r, &done, no_statuses);
  }
  MPI_Isend(out, EXCHANGES + 1, MPI_CHAR, !rank, tag, WORLD, &handed_over[tag]);
  return NULL;
}

PATTERN threads(void) {
  pthread_t ids[THREADS];
  char in[LONGEST];
  for (long i = 0; i < THREADS; i++) pthread_create(&ids[i], NULL, exchange, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(ids[i], NULL);
  for (int i = 0; i < THREADS; i++) MPI_Recv(in, LONGEST, MPI_CHAR, !rank, i, WORLD, MPI_STATUS_IGNORE);
  MPI_Waitall(THREADS, handed_over, no_statuses);
}

// A message to itself, whose size is its number.
static void talk_to_self(void) {
  static int count;
  char in[LONGEST];
  MPI_Sendrecv(out, count++ % 100, MPI_CHAR, rank, 0, in, LONGEST, MPI_CHAR, rank, 0, WORLD, MPI_STATUS_IGNORE);
}

// Far more calls than can be recorded, and more by rank 1. Rank 0 prints its number.
PATTERN flood(void) {
  long calls = 0;
  for (; calls < 100000; calls++) talk_to_self();
  for (double end = seconds_of(CLOCK_MONOTONIC) + 3.5; seconds_of(CLOCK_MONOTONIC) < end; usleep(500))
    for (int i = 0; i < (rank ? 600 : 200); i++, calls++) talk_to_self();
  if (!rank) printf("%ld\n", calls);
}

// One call completes more requests than fit a record of the file, and then one more than can be recorded at all.
PATTERN many(void) {
  enum { SOME = 6000, MOST = 20000 };
  static MPI_Request r[MOST];
  static char in[MOST];
  for (int count = SOME; count <= MOST; count += MOST - SOME) {
    for (int i = 0; i < count; i += 2) {
      MPI_Irecv(&in[i], 1, MPI_CHAR, rank, count == SOME ? i : 0, WORLD, &r[i]);
      MPI_Isend(out, 1, MPI_CHAR, rank, count == SOME ? i : 0, WORLD, &r[i + 1]);
    }
    MPI_Waitall(count, r, no_statuses);
  }
}

// Three times a message of 3 bytes goes into a larger buffer: alone, beside a cancelled receive, and with a wildcard.
PATTERN statusless(void) {
  char in[2][100];
  for (int i = 0; i < 3; i++) {
    MPI_Request r[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (i == 1) MPI_Irecv(in[1], 100, MPI_CHAR, rank, 0, WORLD, &r[1]);
    if (i == 1) MPI_Cancel(&r[1]);
    MPI_Irecv(in[0], 100, MPI_CHAR, i == 2 ? MPI_ANY_SOURCE : rank, 0, WORLD, &r[0]);
    MPI_Send(out, 3, MPI_CHAR, rank, 0, WORLD);
    MPI_Waitall(2, r, no_statuses);
  }
}

// Calls that move no data, and so wait for nobody.
PATTERN nothing(void) {
  MPI_Datatype empty;
  MPI_Message m = MPI_MESSAGE_NO_PROC;
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  MPI_Bcast(out, 5, empty, 1, WORLD);
  MPI_Scatter(out, 5, empty, out + 1, 5, empty, 1, WORLD);
  MPI_Mrecv(out, 1, MPI_CHAR, &m, MPI_STATUS_IGNORE);
  MPI_Type_free(&empty);
}

PATTERN cancellations(void) {
  enum { RECEIVES = 3000 };
  static MPI_Request r[RECEIVES];
  for (int i = 0; i < RECEIVES; i++) MPI_Irecv(&out[i], 1, MPI_CHAR, !rank, 0, WORLD, &r[i]);
  for (int i = 0; i < RECEIVES; i++) MPI_Cancel(&r[i]);
  MPI_Waitall(RECEIVES, r, no_statuses);
}

// The same place in the code, with the same stack pointer, is reached by two ways and within two regions.
static FRAME void inner(void) {
  MPI_Barrier(WORLD);
  NO_TAIL_CALL();
}

static FRAME void one_way(void) {
  inner();
  NO_TAIL_CALL();
}

static FRAME void other_way(void) {
  inner();
  NO_TAIL_CALL();
}

PATTERN contexts(void) {
  for (volatile int i = 0; i < 8; i++) {
    hpcimb_region region = hpcimb_region_start(i & 2 ? "later" : "sooner");
    (i & 1 ? other_way : one_way)();
    hpcimb_region_stop(region);
  }
}

PATTERN paused(void) {
  talk_to_self();
  hpcimb_pause();
  talk_to_self();
  hpcimb_unpause();
  talk_to_self();
  NO_TAIL_CALL();
}

PATTERN aborting(void) {
  talk_to_self();
  if (!rank) MPI_Abort(WORLD, 3);
  sleep(100);
}

// Rank 0 waits for a message that never comes.
PATTERN hanging(void) {
  talk_to_self();
  if (!rank) MPI_Recv(out, 1, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
  sleep(100);
}

// Rank 0 polls for three messages: with naps between, with nothing, and with work.
static FRAME void with_naps(MPI_Request *r) {
  for (int done; MPI_Test(r, &done, MPI_STATUS_IGNORE), !done;) usleep(1000);
}

static FRAME void with_nothing(MPI_Request *r) {
  for (int done = 0; !done;) MPI_Test(r, &done, MPI_STATUS_IGNORE);
}

static FRAME void with_work(MPI_Request *r) {
  for (int done; MPI_Test(r, &done, MPI_STATUS_IGNORE), !done;) burn(0.002);
}

PATTERN polling(void) {
  void (*const ways[])(MPI_Request *) = {with_naps, with_nothing, with_work};
  for (int i = 0; i < 3; i++) {
    MPI_Request r;
    if (rank) MPI_Recv(out, 0, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
    else MPI_Send(out, 0, MPI_CHAR, 1, 0, WORLD);
    if (rank) usleep(400000);
    if (rank) MPI_Send(out, 1, MPI_CHAR, 0, 0, WORLD);
    else MPI_Irecv(out, 1, MPI_CHAR, 1, 0, WORLD, &r);
    if (!rank) ways[i](&r);
  }
}

// Each rank has pieces of 10 ms of CPU time, then sleeps of 10 ms, and last one piece in which it is stopped for 1 s.
PATTERN pieces(void) {
  talk_to_self();
  for (int i = 0; i < 40; i++) {
    if (i < 20) burn(0.01);
    else usleep(10000);
    talk_to_self();
  }
  char command[80];
  snprintf(command, sizeof command, "kill -STOP %d; sleep 1; kill -CONT %d", getpid(), getpid());
  if (system(command)) abort();
  talk_to_self();
  NO_TAIL_CALL();
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } patterns[] = {{"shuffle", shuffle},   {"threads", threads}, {"flood", flood},     {"paused", paused},
                  {"aborting", aborting}, {"hanging", hanging}, {"polling", polling}, {"pieces", pieces},
                  {"many", many},         {"contexts", contexts},
                  {"statusless", statusless}, {"cancellations", cancellations}, {"nothing", nothing}};
  int provided;
  MPI_Init_thread(&argc, &argv, strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
    if (!strcmp(argv[1], patterns[i].name)) patterns[i].run();
  MPI_Finalize();
  return 0;
}
