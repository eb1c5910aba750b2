// Each kind of OpenMP's meetings. The argument is the size of the team.
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "asleep.h"

static volatile int sink, no;
static atomic_int turn, waiter;

static SCENE void alone(void) {
#pragma omp parallel num_threads(1)
  {
#pragma omp barrier
    sink = 1;
  }
}

static SCENE void barriers(void) {
#pragma omp parallel
  {
#pragma omp barrier
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 9; i++) sink = i;
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < 9; i++) sink = i;
#pragma omp sections
    {
#pragma omp section
      sink = 1;
    }
    int shown;
#pragma omp single copyprivate(shown)
    shown = sink;
#pragma omp parallel if (no)
    {
#pragma omp barrier
    }
    sink = shown;
  }
}

static SCENE void reductions(void) {
  int sum = 0;
#pragma omp parallel
  {
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < 9; i++) sum += i;
    sink = 1;
  }
  if (sum != 36) abort();
}

static clockid_t waiters_clock;

static double waiters_seconds(void) {
  struct timespec t;
  clock_gettime(waiters_clock, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}

// The first thread holds the lock until the second sleeps or spins for it.
static void hold(int number) {
  turn = number;
  while (!waiter) usleep(200);
  double spun = waiters_seconds() + 0.002;
  for (int seen = 0; seen < 3 && waiters_seconds() < spun; usleep(1000)) seen = is_asleep(waiter) ? seen + 1 : 0;
  waiter = 0;
}

static void come_second(int number) {
  while (turn != number) usleep(200);
  pthread_getcpuclockid(pthread_self(), &waiters_clock);
  waiter = own_id();
}

static SCENE void locks(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  omp_set_lock(&lock);
  omp_unset_lock(&lock);
#pragma omp parallel
  {
    int me = omp_get_thread_num();
    if (me == 1) come_second(1);
    if (me < 2) {
#pragma omp critical
      if (!me) hold(1);
    }
    if (me == 1) come_second(2);
    if (me < 2) {
      omp_set_lock(&lock);
      if (!me) hold(2);
      omp_unset_lock(&lock);
    }
  }
}

int main(int argc, char **argv) {
  omp_set_num_threads(argc > 1 ? atoi(argv[1]) : 2);
  alone();
  barriers();
  reductions();
  locks();
  usleep(20000); // a briefer process leaves no file
  return 0;
}
