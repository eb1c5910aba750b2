// Threads, or ranks of threads, of which each in turn has two units more in `refine`. Work is CPU time, so the waste is
// the same however few cores they share: 2 * (1 - 1 / workers) units a step.
//
//   teams regions|barriers|semaphores|pool|children THREADS UNIT_SECONDS STEPS
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "burn.h"

enum { MOST = 16 };

static int threads, steps, rank, ranks = 1;
static double unit;
static sem_t inbox[MOST], done;
static atomic_int arrivals;

BURNER(refine)
BURNER(advance)

FRAME void step(int n, int me) {
  refine(rank * threads + me == n % (threads * ranks) ? 3 * unit : unit);
  advance(unit);
  NO_TAIL_CALL();
}

static void meet_ranks(void) {
#ifdef WITH_MPI
  MPI_Barrier(MPI_COMM_WORLD);
#endif
}

static void regions(void) {
  for (int n = 0; n < steps; n++) {
#pragma omp parallel num_threads(threads)
    step(n, omp_get_thread_num());
    meet_ranks();
  }
}

static void barriers(void) {
#pragma omp parallel num_threads(threads)
  for (int n = 0; n < steps; n++) {
    step(n, omp_get_thread_num());
#pragma omp barrier
#pragma omp master
    meet_ranks();
#pragma omp barrier
  }
}

// The last to arrive lets the others go.
FRAME void meet(int me, int all) {
  if (++arrivals < all) sem_wait(&inbox[me]);
  else
    for (int other = 0; other < threads; other++)
      if (other != me) sem_post(&inbox[other]);
  NO_TAIL_CALL();
}

static void *take_steps(void *number) {
  int me = (int)(intptr_t)number;
  for (int n = 0; n < steps; n++) {
    step(n, me);
    meet(me, (n + 1) * threads);
  }
  return NULL;
}

static void semaphores(void) {
  pthread_t team[MOST];
  for (intptr_t i = 1; i < threads; i++) pthread_create(&team[i], NULL, take_steps, (void *)i);
  take_steps(NULL);
  for (int i = 1; i < threads; i++) pthread_join(team[i], NULL);
}

// It is still waiting when the program ends.
static void *serve(void *number) {
  int me = (int)(intptr_t)number;
  for (int n = 0; !sem_wait(&inbox[me]); n++) {
    step(n, me);
    sem_post(&done);
  }
  return NULL;
}

static void pool(void) {
  pthread_t member;
  for (intptr_t i = 0; i < threads; i++) pthread_create(&member, NULL, serve, (void *)i);
  for (int n = 0; n < steps; n++) {
    for (int i = 0; i < threads; i++) sem_post(&inbox[i]);
    for (int i = 0; i < threads; i++) sem_wait(&done);
  }
}

static void children(void) {
  for (int n = 0; n < steps; n++) {
    for (int i = 0; i < threads; i++) {
      if (fork()) continue;
      step(n, i);
      exit(0);
    }
    while (wait(NULL) > 0) {}
  }
}

int main(int argc, char **argv) {
  if (argc != 5 || atoi(argv[2]) > MOST) return 2;
  threads = atoi(argv[2]);
  unit = atof(argv[3]);
  steps = atoi(argv[4]);
#ifdef WITH_MPI
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
  sem_init(&done, 0, 0);
  for (int i = 0; i < threads; i++) sem_init(&inbox[i], 0, 0);
  if (!strcmp(argv[1], "regions")) regions();
  if (!strcmp(argv[1], "barriers")) barriers();
  if (!strcmp(argv[1], "semaphores")) semaphores();
  if (!strcmp(argv[1], "pool")) pool();
  if (!strcmp(argv[1], "children")) children();
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return 0;
}
