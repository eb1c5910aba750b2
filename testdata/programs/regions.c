// Named regions, opened in all the ways that a program can. Thread 1 has three times the work in "uneven".
#include <omp.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "hpcimb.h"

#define APART __attribute__((noinline))

static volatile double sink;
static volatile int rounds = 10;

static APART void burn(double seconds) {
  struct timespec from, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
  do {
    for (int i = 0; i < 20000; i++) sink += i;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while ((double)(now.tv_sec - from.tv_sec) + (double)(now.tv_nsec - from.tv_nsec) / 1e9 < seconds);
}

static hpcimb_region timer;
static APART void tic(const char *name) { timer = hpcimb_region_start(name); }
static APART void toc(void) { hpcimb_region_stop(timer); }

static APART void through_helper(void) {
  for (int i = 0; i < rounds; i++) {
    tic("helped");
    burn(0.004);
    burn(0.004);
    toc();
  }
}

static APART void overlap(void) {
  hpcimb_region first = hpcimb_region_start("first");
  burn(0.04);
  hpcimb_region second = hpcimb_region_start("second");
  burn(0.04);
  hpcimb_region_stop(first);
  burn(0.04);
  hpcimb_region_stop(second);
}

static APART void descend(int depth) {
  hpcimb_region r = hpcimb_region_start("recursive");
  if (depth) descend(depth - 1);
  else burn(0.05);
  hpcimb_region_stop(r);
}

static APART void doze(void) {
  hpcimb_region r = hpcimb_region_start("MPI_Barrier"); // a name is no evidence
  burn(0.05);
  hpcimb_region_stop(r);
  r = hpcimb_region_start("asleep");
  usleep(500000); // long enough for the observer to get a core on a crowded machine
  hpcimb_region_stop(r);
}

static APART void *take_over(void *region) {
  hpcimb_region_resume(*(hpcimb_region *)region);
  burn(0.2);
  hpcimb_region_stop(*(hpcimb_region *)region);
  return NULL;
}

static APART void hand_over(void) {
  hpcimb_region r = hpcimb_region_start("moved");
  burn(0.04);
  hpcimb_region_yield(r);
  pthread_t other;
  pthread_create(&other, NULL, take_over, &r);
  pthread_join(other, NULL);
}

static APART void team(void) {
  hpcimb_region outer = hpcimb_region_start("both");
  for (int i = 0; i < rounds; i++) {
#pragma omp parallel num_threads(2)
    {
      hpcimb_region inner = hpcimb_region_start("uneven");
      burn(omp_get_thread_num() ? 0.06 : 0.02);
      hpcimb_region_stop(inner);
    }
  }
  hpcimb_region_stop(outer);
}

int main(void) {
  through_helper();
  overlap();
  descend(99);
  doze();
  hand_over();
  team();
  hpcimb_pause();
  hpcimb_region_stop(hpcimb_region_start("paused"));
  hpcimb_unpause();
  return 0;
}
