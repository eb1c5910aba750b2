// Takes and releases a lock that no other thread wants, and prints the median time of that in nanoseconds. The argument
// is its kind; "signal" signals a condition that has no waiter. The process has had a second thread, which has waited.
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCHES = 31, USES = 100000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static omp_lock_t omp_lock;

static void *use_mutex(void *unused) {
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return unused;
}

#define BATCH(kind, ...)   \
  if (!strcmp(name, kind)) \
    for (int i = 0; i < USES; i++) __VA_ARGS__

static void batch(const char *name) {
  BATCH("mutex", use_mutex(NULL););
  BATCH("rwlock", {
    pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
  });
  BATCH("semaphore", {
    sem_wait(&semaphore);
    sem_post(&semaphore);
  });
  BATCH("signal", pthread_cond_signal(&condition););
  BATCH("critical", { _Pragma("omp critical") __asm__ volatile(""); });
  BATCH("omp_lock", {
    omp_set_lock(&omp_lock);
    omp_unset_lock(&omp_lock);
  });
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  sem_init(&semaphore, 0, 1);
  omp_init_lock(&omp_lock);
  pthread_t other;
  pthread_mutex_lock(&mutex);
  pthread_create(&other, NULL, use_mutex, NULL);
  usleep(10000);
  pthread_mutex_unlock(&mutex);
  pthread_join(other, NULL);
  double times[BATCHES];
  for (int i = 0; i < BATCHES; i++) {
    double start = omp_get_wtime();
    batch(argv[1]);
    times[i] = (omp_get_wtime() - start) / USES;
  }
  qsort(times, BATCHES, sizeof *times, ascending);
  printf("%.2f\n", times[BATCHES / 2] * 1e9);
  return 0;
}
