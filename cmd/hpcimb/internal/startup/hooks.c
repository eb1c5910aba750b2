//go:build cgo && linux && amd64

// The hooks of a build with cgo, which doc.go describes and hooks.go mirrors. The linker's --wrap sends
// the Go runtime's calls here, and no library's.
#define _GNU_SOURCE
#include "hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(number) (UINT64_C(1) << ((number) - 1))

// See hooks.go for these.
#define RUNTIME_NEEDS (BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV) | BIT(SIGCHLD) | BIT(SIGURG))
#define TABLES_START ((uintptr_t)64 << 30)
#define LEAST_TABLE ((size_t)8 << 20)

// Go code has stacks of its own, so a thread's serves only the scheduler and calls into C.
enum { THREAD_STACK = 1 << 20 };

struct inherited hpcimb_inherited;

static bool limited, has_heap;
static uintptr_t tables_end = TABLES_START;
static const char *_Atomic out_of_memory_message;
static atomic_int out_of_memory_status;

// The calls are raw because libc hides the signals that it keeps for itself.
static void record_signals(struct inherited *state) {
  const size_t size = sizeof state->blocked;
  for (int number = 1; number <= LAST_SIGNAL; number++) {
    uintptr_t action[4] = {0};
    syscall(SYS_rt_sigaction, number, NULL, action, size);
    if (action[0] == (uintptr_t)SIG_IGN) state->ignored |= BIT(number);
  }
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &state->blocked, size);
  const struct timespec no_wait = {0};
  for (;;) {
    long number = syscall(SYS_rt_sigtimedwait, &state->blocked, NULL, &no_wait, size);
    if (number <= 0) return;
    state->pending[number]++;
  }
}

// By default glibc reserves 64 MiB for each thread that calls malloc, and `ulimit -s` for each thread's stack.
static void shrink_threads(void) {
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 1);
#endif
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, THREAD_STACK);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

static bool has_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static void record(void) {
  struct inherited *state = &hpcimb_inherited;
  const struct itimerval stopped = {0};
  for (int which = 0; which < 3; which++) setitimer(which, &stopped, &state->timers[which]);
  record_signals(state);
  for (int fd = 0; fd < 3; fd++) state->closed[fd] = fcntl(fd, F_GETFD) < 0;
  getrlimit(RLIMIT_NOFILE, &state->open_files);
  limited = has_limit(RLIMIT_AS);
  if (limited || has_limit(RLIMIT_DATA)) shrink_threads();
}

// This precedes the constructors of libraries, some of which set handlers.
__attribute__((used, section(".preinit_array"))) static void (*const first)(void) = record;

int __real_sigaction(int number, const struct sigaction *action, struct sigaction *old);

int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  bool stays = number >= 1 && number <= LAST_SIGNAL && (hpcimb_inherited.ignored & ~RUNTIME_NEEDS & BIT(number));
  return __real_sigaction(number, stays ? NULL : action, old);
}

void hpcimb_set_out_of_memory(const char *message, int status) {
  out_of_memory_status = status;
  out_of_memory_message = message;
}

_Noreturn static void exit_out_of_memory(void) {
  static atomic_flag ending = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&ending)) pause();
  const char *message = out_of_memory_message;
  int status = message ? out_of_memory_status : 1;
  if (!message) message = "hpcimb: there is too little memory to start; raise `ulimit -v` or `ulimit -d`\n";
  ssize_t written = write(STDERR_FILENO, message, strlen(message));
  (void)written;  // there is nowhere else to say it
  _exit(status);
}

void *__real_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
  uintptr_t start = (uintptr_t)address;
  if (limited && protection == PROT_NONE && !(flags & MAP_FIXED)) {
    if (!address && !has_heap && size >= LEAST_TABLE) {
      tables_end += size;
      return (void *)(tables_end - size);
    }
    if (address) has_heap = true;
    if (start < tables_end && start + size > TABLES_START) {
      errno = EEXIST;
      return MAP_FAILED;
    }
  }
  void *mapped = __real_mmap(address, size, protection, flags, fd, offset);
  if (mapped == MAP_FAILED && errno == ENOMEM) exit_out_of_memory();
  return mapped;
}
