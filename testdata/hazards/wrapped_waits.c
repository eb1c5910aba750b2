// build: -pthread
// Waits that end in unusual ways, and locks of unusual kinds, all of which pass the recorder of threads' calls.
#include "check.h"
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t ping, pong, ticks;
static atomic_int stop, cleaned;

static void unlock(void *m) {
  cleaned++;
  CHECK(pthread_mutex_unlock(m) == 0);
}

static void *wait_for_ever(void *how) {
  if (how == &ping) sem_wait(&ping);
  pthread_mutex_lock(&mutex);
  pthread_cleanup_push(unlock, &mutex);
  while (how) pthread_cond_wait(&condition, &mutex);
  pthread_cleanup_pop(1);
  return NULL;
}

static void *join(void *thread) { return (void *)(long)pthread_join((pthread_t)thread, NULL); }

static void cancel(pthread_t thread) {
  void *result;
  usleep(300);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void cancellations(void) {
  for (int i = 0; i < 20; i++) {
    pthread_t waiter = start(wait_for_ever, &condition);
    cancel(start(wait_for_ever, &ping));
    cancel(start(join, (void *)waiter));
    cancel(waiter);
  }
  CHECK(cleaned == 20);
}

static void *answer(void *unused) {
  while (!stop) {
    if (!sem_wait(&ping)) sem_post(&pong);
  }
  return unused;
}

static void *count_ticks(void *unused) {
  while (!stop) sem_wait(&ticks);
  return unused;
}

static void post_tick(int number) {
  (void)number;
  sem_post(&ticks);
}

static void every(int microseconds, void (*handler)(int)) {
  struct timeval period = {0, microseconds};
  if (handler) CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

// The handler's call falls at any point of the thread's own, and errno stays as it is.
static void posts_from_a_handler(void) {
  pthread_t partner = start(answer, NULL), counter = start(count_ticks, NULL);
  every(100, post_tick);
  for (double end = now() + 0.15; now() < end;) {
    errno = EDOM;
    CHECK(sem_post(&ping) == 0 && errno == EDOM);
    while (sem_wait(&pong)) CHECK(errno == EINTR);
  }
  every(0, NULL);
  stop = 1;
  sem_post(&ping);
  sem_post(&ticks);
  CHECK(pthread_join(partner, NULL) == 0 && pthread_join(counter, NULL) == 0);
}

static sigjmp_buf place;
static void jump(int number) { siglongjmp(place, number); }

static void jumps_out_of_waits(void) {
  static int word;
  static volatile int jumps;
  sigsetjmp(place, 1);
  if (jumps++ == 200) return;
  CHECK(signal(SIGALRM, jump) != SIG_ERR);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20 + jumps}}, NULL) == 0);
  for (;;) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, 1});
}

static void *lock_and_die(void *m) { return (void *)(long)pthread_mutex_lock(m); }

static void *contend(void *m) {
  for (int i = 0; i < 300; i++) {
    CHECK(pthread_mutex_lock(m) == 0);
    if (i % 30 == 0) usleep(50);
    CHECK(pthread_mutex_unlock(m) == 0);
  }
  return NULL;
}

static void kinds_of_mutex(void) {
  for (int kind = 0; kind < 8; kind++) {
    pthread_mutexattr_t a;
    pthread_mutex_t m;
    pthread_mutexattr_init(&a);
    pthread_mutexattr_settype(&a, kind & 1 ? PTHREAD_MUTEX_ERRORCHECK : PTHREAD_MUTEX_RECURSIVE);
    if (kind & 2) pthread_mutexattr_setrobust(&a, PTHREAD_MUTEX_ROBUST);
    if (kind & 4) pthread_mutexattr_setprotocol(&a, PTHREAD_PRIO_INHERIT);
    if (pthread_mutex_init(&m, &a) == ENOTSUP) continue;
    CHECK(pthread_mutex_unlock(&m) == EPERM && pthread_mutex_lock(&m) == 0);
    CHECK(pthread_mutex_lock(&m) == (kind & 1 ? EDEADLK : 0) && pthread_mutex_unlock(&m) == 0);
    CHECK(pthread_mutex_unlock(&m) == (kind & 1 ? EPERM : 0));
    pthread_t other = start(contend, &m);
    contend(&m);
    CHECK(pthread_join(other, NULL) == 0);
    if (!(kind & 2)) continue;
    CHECK(pthread_join(start(lock_and_die, &m), NULL) == 0 && pthread_mutex_lock(&m) == EOWNERDEAD);
    CHECK(pthread_mutex_consistent(&m) == 0 && pthread_mutex_unlock(&m) == 0);
  }
}

static void *fork_while_others_wait(void *unused) {
  for (int i = 0; i < 10; i++) {
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    CHECK(IN_CHILD(pthread_t other = start(contend, &own); contend(&own); pthread_join(other, NULL)) == 0);
  }
  return unused;
}

static void forks(void) {
  pthread_t threads[] = {start(contend, &mutex), start(fork_while_others_wait, NULL), start(contend, &mutex)};
  for (int i = 0; i < 3; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

// Such a thread has its maker's thread-local variables.
static atomic_int turn;
static int take_turns(void *parity) {
  for (int seen; (seen = turn) < 2000;) {
    if (seen % 2 == (long)parity) {
      turn++;
      syscall(SYS_futex, &turn, FUTEX_WAKE, 1);
    } else {
      syscall(SYS_futex, &turn, FUTEX_WAIT, seen, NULL);
    }
  }
  return 0;
}

static void raw_clone(void) {
  static _Alignas(16) char stack[1 << 16];
  int status = -1, child = clone(take_turns, stack + sizeof stack, CLONE_VM | SIGCHLD, (void *)1);
  take_turns(NULL);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
  CHECK(sem_init(&ping, 0, 0) == 0 && sem_init(&pong, 0, 0) == 0 && sem_init(&ticks, 0, 0) == 0);
  spin(0.06);
  cancellations();
  kinds_of_mutex();
  forks();
  raw_clone();
  posts_from_a_handler();
  jumps_out_of_waits();
  puts("OK");
}
