// Helpers for the programs in this folder. Each prints OK and exits 0, profiled or not.
// The first line of each gives the flags that it is built with.
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(c)                                 \
  do {                                           \
    if (!(c)) {                                  \
      printf("FAIL %s (errno %d)\n", #c, errno); \
      exit(1);                                   \
    }                                            \
  } while (0)

// A hazard that only waits does so for at least this long in all. Its stack is seen only if the agent's observer gets
// a core meanwhile, which on a busy machine can take a tenth of a second.
enum { WAIT_MS = 480 };

// A wait that nothing else ends within this time has hung.
enum { HUNG_SECONDS = 30 };

static inline double seconds_of(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

static inline double now(void) { return seconds_of(CLOCK_MONOTONIC); }
static inline double cpu_now(void) { return seconds_of(CLOCK_THREAD_CPUTIME_ID); }

// spin_wall computes until so much time has passed, however little of it the thread had a core.
static inline void spin_wall(double seconds) {
  for (double end = now() + seconds; now() < end;)
    for (volatile int i = 0; i < 500; i++) {}
}

// spin computes for so much CPU time, and so takes as many samples on a busy machine as on an idle one. It reads the
// CPU clock seldom: that is a system call, and samples should fall in user code.
static inline void spin(double seconds) {
  for (double end = cpu_now() + seconds; seconds > 0; seconds = end - cpu_now()) spin_wall(seconds);
}

// bare makes a system call that no library can see, and returns a negated error number on failure.
__attribute__((unused)) static long bare(long number, long a, long b, long c, long d) {
  register long r10 __asm__("r10") = d;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
  return number;
}

// IN_CHILD runs statements in a child process, and gives its wait status.
#define IN_CHILD(...)                        \
  ({                                         \
    int status_ = -1;                        \
    pid_t child_ = fork();                   \
    if (!child_) {                           \
      __VA_ARGS__;                           \
      _exit(0);                              \
    }                                        \
    CHECK(waitpid(child_, &status_, 0) > 0); \
    status_;                                 \
  })

// handle_as_go_does sets a handler, for a signal that never comes, after which the agent expects direct questions to
// the kernel.
__attribute__((unused)) static void handle_as_go_does(void) {
  struct sigaction action = {.sa_handler = exit, .sa_flags = SA_ONSTACK};
  CHECK(sigfillset(&action.sa_mask) == 0 && sigaction(SIGPWR, &action, 0) == 0);
}

__attribute__((unused)) static pthread_t start(void *(*routine)(void *), void *argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, 0, routine, argument) == 0);
  return thread;
}
