// Waits for the ends of threads and processes, and the starts of processes that the core does not wrap.
#include <signal.h>
#include <sys/wait.h>

#include "core/observer/observer.h"
#include "threads/recorder.h"
#include "wrap/wrap.h"

// The originals take a thread, a place for its result, and at most a clock and a time.
static inline __attribute__((always_inline)) int join(uintptr_t id, void *result, long a, long b, void *original) {
  struct thread_recorder *r = CALL_ENTER(KIND_AWAIT, thread_end_object(id), original);
  int error = ((int (*)(uintptr_t, void *, long, long))original)(id, result, a, b);
  call_leave(r, !error ? KIND_AWAIT : error == ETIMEDOUT ? KIND_EXPIRE : KIND_UNKNOWN);
  return error;
}

WRAPPER(int, pthread_join, (uintptr_t id, void *result)) { return join(id, result, 0, 0, REAL(pthread_join)); }
ALSO_SINCE("2.34", pthread_join)
SLOT_WRAPPER(int, thrd_join, (uintptr_t id, void *result)) { return join(id, result, 0, 0, REAL(thrd_join)); }
SLOT_WRAPPER(int, pthread_timedjoin_np, (uintptr_t id, void *result, long time)) {
  return join(id, result, time, 0, REAL(pthread_timedjoin_np));
}
#if MAY_WRAP_SINCE(31)
SLOT_WRAPPER(int, pthread_clockjoin_np, (uintptr_t id, void *result, long clock, long time)) {
  return join(id, result, clock, time, REAL(pthread_clockjoin_np));
}
#endif

static int spawn(pid_t *pid, void *a, void *b, void *c, void *d, void *e, void *original, struct caller caller) {
  pid_t own;
  if (!pid) pid = &own;
  before_spawn(NULL, caller);
  int error = ((int (*)(pid_t *, void *, void *, void *, void *, void *))original)(pid, a, b, c, d, e);
  if (!error) after_spawn(process_start_object(*pid), original, caller);
  return error;
}

#define SPAWNS(name)                                                                     \
  TWO_WRAPPERS("2.15", name, (pid_t * pid, void *a, void *b, void *c, void *d, void *e), \
               spawn(pid, a, b, c, d, e, original, THIS_CALLER))
SPAWNS(posix_spawn)
SPAWNS(posix_spawnp)

// A wait for a child. It is entered late if it does not block, since most of those find nothing.
struct reaping {
  struct thread_recorder *recorder;
  const void *function;
  bool blocks;
};

static inline __attribute__((always_inline)) struct reaping before_wait(long pid, int options, const void *function) {
  struct reaping w = {NULL, function, !(options & WNOHANG)};
  observer_unpark();
  if (w.blocks) w.recorder = CALL_ENTER(KIND_AWAIT, process_end_object(MAX(pid, 0)), function);
  return w;
}

// `child` is negative if the call has failed. One that has only stopped or gone on ends the wait as a signal would.
static inline __attribute__((always_inline)) void after_wait(struct reaping w, long child, bool ended) {
  if (!w.blocks && child > 0 && ended) w.recorder = CALL_ENTER(KIND_AWAIT, process_end_object(child), w.function);
  if (!w.recorder) return;
  if (child > 0) w.recorder->call.object = process_end_object(child);
  call_leave(w.recorder, child > 0 && ended ? KIND_AWAIT : child > 0 || errno == EINTR ? KIND_EXPIRE : KIND_UNKNOWN);
}

#define WAITS(name, parameters, arguments, pid, options)                             \
  SLOT_WRAPPER(pid_t, name, parameters) {                                            \
    int own;                                                                         \
    if (!status) status = &own;                                                      \
    struct reaping w = before_wait(pid, options, (void *)REAL(name));                \
    pid_t child = REAL(name) arguments;                                              \
    after_wait(w, child, child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status))); \
    return child;                                                                    \
  }
WAITS(waitpid, (pid_t pid, int *status, int options), (pid, status, options), pid, options)
WAITS(wait3, (int *status, int options, void *usage), (status, options, usage), 0, options)
WAITS(wait4, (pid_t pid, int *status, int options, void *usage), (pid, status, options, usage), pid, options)

static __attribute__((noinline)) pid_t await_any_child(int *status, pid_t (*original)(int *)) {
  struct reaping w = before_wait(0, 0, (void *)original);
  pid_t child = original(status);
  after_wait(w, child, true);
  return child;
}

// A static program's own function of this name is wrapped too, and its arguments must pass untouched.
#ifdef HPCIMB_STATIC
pid_t __wait(int *status);
static void *volatile libc_wait = (void *)__wait; // a compiler takes two functions to differ
#define IS_OF_LIBC(function) ((void *)(function) == libc_wait)
#else
#define IS_OF_LIBC(function) true
#endif

SLOT_WRAPPER(long, wait, (long a, long b, long c, long d, long e, long f)) {
  return IS_OF_LIBC(REAL(wait)) ? await_any_child((int *)a, (void *)REAL(wait)) : REAL(wait)(a, b, c, d, e, f);
}

SLOT_WRAPPER(int, waitid, (idtype_t type, id_t id, siginfo_t *info, int options)) {
  siginfo_t own;
  if (!info) info = &own;
  struct reaping w = before_wait(type == P_PID ? id : 0, options, (void *)REAL(waitid));
  int result = REAL(waitid)(type, id, info, options);
  int how = result ? 0 : info->si_code;
  after_wait(w, result ? -1 : info->si_pid, how == CLD_EXITED || how == CLD_KILLED || how == CLD_DUMPED);
  return result;
}
