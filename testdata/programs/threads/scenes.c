// Each kind of call between threads and processes. In each scene the main thread waits, and a partner ends its wait.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>

#include "asleep.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static int word;
static const struct timespec past = {0, 1}, never = {INT_MAX, 0};

// The two take turns without a call that is recorded.
static atomic_int turn;
static void pass_turn(void) { turn++; }
static void await_turn(int number) {
  while (turn < number) usleep(200);
}

static void await_main(int number) {
  await_turn(number);
  await_sleep_of(getpid());
}

static SCENE void *partner(void *unused) {
  await_main(1);
  pthread_barrier_wait(&barrier);
  await_main(2);
  pthread_cond_signal(&condition);
  await_main(3);
  pthread_cond_broadcast(&condition);
  await_main(4);
  cnd_signal(&c11_condition);
  await_main(5);
  sem_post(&semaphore);
  await_main(6);
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 3);

  pthread_mutex_lock(&mutex);
  pthread_rwlock_rdlock(&rwlock);
  pass_turn();
  await_main(8);
  pthread_mutex_unlock(&mutex);
  await_main(9);
  pthread_rwlock_unlock(&rwlock);

  await_turn(10);
  pthread_mutex_lock(&mutex);
  pass_turn();
  await_main(12);
  pthread_cond_wait(&condition, &mutex);
  pthread_mutex_unlock(&mutex);
  pass_turn();
  return unused;
}

static SCENE void nobody_waits(void) {
  pthread_mutex_lock(&mutex);
  pthread_cond_signal(&condition);
  pthread_cond_broadcast(&condition);
  pthread_mutex_unlock(&mutex);
  pthread_rwlock_rdlock(&rwlock);
  pthread_rwlock_rdlock(&rwlock);
  pthread_rwlock_unlock(&rwlock);
  pthread_rwlock_unlock(&rwlock);
  sem_post(&semaphore);
  sem_wait(&semaphore);
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, word + 1, NULL);
  pthread_mutex_t own = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  for (int i = 0; i < 2; i++) pthread_mutex_lock(&own);
  for (int i = 0; i < 2; i++) pthread_mutex_unlock(&own);
  if (waitpid(-1, NULL, 0) != -1 || errno != ECHILD) abort();
}

static SCENE void barriers(void) {
  pass_turn();
  pthread_barrier_wait(&barrier);
}

static SCENE void conditions(void) {
  pthread_mutex_lock(&mutex);
  if (pthread_cond_timedwait(&condition, &mutex, &past) != ETIMEDOUT) abort();
  pass_turn();
  pthread_cond_wait(&condition, &mutex);
  pass_turn();
  pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &never);
  pthread_mutex_unlock(&mutex);
  mtx_lock(&c11_mutex);
  if (cnd_timedwait(&c11_condition, &c11_mutex, &past) != thrd_timedout) abort();
  pass_turn();
  cnd_wait(&c11_condition, &c11_mutex);
  mtx_unlock(&c11_mutex);
}

static SCENE void semaphores(void) {
  if (sem_timedwait(&semaphore, &past) != -1 || errno != ETIMEDOUT) abort();
  pass_turn();
  sem_wait(&semaphore);
}

static SCENE void futexes(void) {
  if (syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, word, &past) != -1 || errno != ETIMEDOUT) abort();
  pass_turn();
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, word, NULL);
}

static SCENE void locks(void) {
  await_turn(7);
  if (pthread_mutex_timedlock(&mutex, &past) != ETIMEDOUT) abort();
  pass_turn();
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  pass_turn();
  pthread_rwlock_wrlock(&rwlock);
  pthread_rwlock_unlock(&rwlock);
  pass_turn();
}

static SCENE void released_by_a_wait(void) {
  await_turn(11);
  pass_turn();
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  pthread_cond_signal(&condition);
  await_turn(13);
}

static SCENE void forks(void) {
  sem_t *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  sem_init(shared, 1, 0);
  pid_t child = fork();
  if (!child) {
    usleep(20000);
    await_sleep_of(getppid());
    sem_post(shared);
    _exit(0);
  }
  if (waitpid(child, NULL, WNOHANG)) abort();
  sem_wait(shared);
  if (wait(NULL) != child) abort();
}

// The child maps the semaphore at another address.
static SCENE void spawns(char *program) {
  char name[32];
  snprintf(name, sizeof name, "/hpcimb-test-%d", getpid());
  sem_t *named = sem_open(name, O_CREAT, 0600, 0);
  pid_t child;
  if (named == SEM_FAILED || posix_spawn(&child, program, NULL, NULL, (char *[]){program, name, NULL}, environ))
    abort();
  sem_wait(named);
  sem_unlink(name);
  siginfo_t info;
  if (waitid(P_PID, child, &info, WEXITED) || info.si_status) abort();
}

int main(int argc, char **argv) {
  if (argc > 1) {
    usleep(20000);
    await_sleep_of(getppid());
    return sem_post(sem_open(argv[1], 0));
  }
  pthread_barrier_init(&barrier, NULL, 2);
  sem_init(&semaphore, 0, 0);
  mtx_init(&c11_mutex, mtx_plain);
  cnd_init(&c11_condition);
  nobody_waits();
  pthread_t thread;
  pthread_create(&thread, NULL, partner, NULL);
  barriers();
  conditions();
  semaphores();
  futexes();
  locks();
  released_by_a_wait();
  pthread_join(thread, NULL);
  forks();
  spawns(argv[0]);
  return 0;
}
