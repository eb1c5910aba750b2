// One thread works while another waits for it, in each way that POSIX offers.
#include <immintrin.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "waits.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;
static sem_t semaphore;
static atomic_int signalled, raised;
static long counter;

static void meet(void) { pthread_barrier_wait(&barrier); }

WAIT by_mutex(void) { pthread_mutex_lock(&mutex); NO_TAIL_CALL(); }
WAIT by_reading(void) { pthread_rwlock_rdlock(&rwlock); NO_TAIL_CALL(); }
WAIT by_writing(void) { pthread_rwlock_wrlock(&rwlock); NO_TAIL_CALL(); }
WAIT by_spinlock(void) { pthread_spin_lock(&spinlock); NO_TAIL_CALL(); }
WAIT by_semaphore(void) { sem_wait(&semaphore); NO_TAIL_CALL(); }
WAIT by_barrier(void) { meet(); NO_TAIL_CALL(); }
WAIT by_join(pthread_t thread) { pthread_join(thread, 0); NO_TAIL_CALL(); }
WAIT by_condition(void) { while (!signalled) pthread_cond_wait(&condition, &mutex); }
WAIT by_pause(void) { while (!raised) _mm_pause(); }

// Taking and releasing the lock is all the cost.
WAIT by_contention(void) {
  for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + spell; seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
    for (int i = 0; i < 10000; i++) pthread_mutex_lock(&mutex), counter++, pthread_mutex_unlock(&mutex);
}

static void *worker(void *unused) {
  pthread_mutex_lock(&mutex), meet(), free_cells(spell), pthread_mutex_unlock(&mutex);
  pthread_rwlock_wrlock(&rwlock), meet(), free_cells(spell), pthread_rwlock_unlock(&rwlock), meet();
  pthread_rwlock_rdlock(&rwlock), meet(), free_cells(spell), pthread_rwlock_unlock(&rwlock);
  pthread_spin_lock(&spinlock), meet(), free_cells(spell), pthread_spin_unlock(&spinlock);
  free_cells(spell), sem_post(&semaphore);
  free_cells(spell);
  pthread_mutex_lock(&mutex), atomic_store(&signalled, 1), pthread_cond_signal(&condition);
  pthread_mutex_unlock(&mutex);
  free_cells(spell), atomic_store(&raised, 1);
  free_cells(spell), meet();
  by_contention();
  free_cells(spell);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
  pthread_barrier_init(&barrier, 0, 2);
  sem_init(&semaphore, 0, 0);
  pthread_create(&thread, 0, worker, 0);
  meet(), by_mutex(), pthread_mutex_unlock(&mutex);
  meet(), by_reading(), pthread_rwlock_unlock(&rwlock), meet();
  meet(), by_writing(), pthread_rwlock_unlock(&rwlock);
  meet(), by_spinlock();
  by_semaphore();
  pthread_mutex_lock(&mutex), by_condition(), pthread_mutex_unlock(&mutex);
  by_pause();
  by_barrier();
  by_contention();
  by_join(thread);
  return 0;
}
