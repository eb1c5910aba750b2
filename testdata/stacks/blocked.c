// Threads that each block at the end of a known chain of calls, all at once. Before that, each
// leaves the frames of finished calls to the same functions on its stack.
//
// Built with -DLIBRARY, this is the library that the program calls through its PLT.
#include <alloca.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "stacks.h"

enum { MILLISECONDS = 150 };

// The function makes the system call itself, as libc's do, so no callee saves its frame pointer.
static inline __attribute__((always_inline)) void sleep_here(long milliseconds) {
  struct timespec t = {0, milliseconds * 1000000};
  long number = SYS_nanosleep;
  if (milliseconds) __asm__ volatile("syscall" : "+a"(number) : "D"(&t), "S"(0L) : "rcx", "r11", "memory");
}

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

void in_library(long ms);

#ifdef LIBRARY
void in_library(long ms) {
  char unused[600];
  KEEP(unused);
  sleep_here(ms);
}
#else
typedef void sleeper(long ms);

FRAME void in_small(long ms) { sleep_here(ms); }

FRAME void in_large(long ms) {
  char unused[3000];
  KEEP(unused);
  sleep_here(ms);
}

FRAME void in_libc(long ms) {
  char unused[600];
  KEEP(unused);
  if (ms) nanosleep(&(struct timespec){0, ms * 1000000}, NULL);
  NO_TAIL_CALL();
}

FRAME void in_alloca(long ms) {
  KEEP(alloca(ms * 40 + 8));
  sleep_here(ms);
}

FRAME void in_aligned(long ms) {
  _Alignas(64) char unused[600];
  KEEP(unused);
  sleep_here(ms);
}

FRAME void in_aligned_alloca(long ms) {
  _Alignas(64) char unused[64];
  KEEP(unused);
  KEEP(alloca(ms * 40 + 8));
  sleep_here(ms);
}

FRAME void jump_by_pointer(sleeper *f, long ms) { f(ms); }

// The route X_WAY leads to in_X. The route by pointer calls the stale chain from the same place.
#define ROUTES(x)                                                                     \
  FRAME void stale_inner_##x(long ms) { in_##x(ms); NO_TAIL_CALL(); }                 \
  FRAME void stale_outer_##x(long ms) {                                               \
    char unused[800];                                                                 \
    KEEP(unused);                                                                     \
    stale_inner_##x(ms);                                                              \
    NO_TAIL_CALL();                                                                   \
  }                                                                                   \
  FRAME void jump_##x(long ms) { in_##x(ms); }                                        \
  FRAME void *x##_direct(void *p) { return stale_outer_##x(0), in_##x(MILLISECONDS), p; } \
  FRAME void *x##_tail(void *p) { return stale_outer_##x(0), jump_##x(MILLISECONDS), p; } \
  FRAME void *x##_pointertail(void *p) { return stale_outer_##x(0), jump_by_pointer(in_##x, MILLISECONDS), p; } \
  FRAME void *x##_pointer(void *p) {                                                  \
    sleeper *volatile steps[] = {stale_outer_##x, in_##x};                            \
    for (volatile int i = 0; i < 2; i++) steps[i](i * MILLISECONDS);                  \
    return p;                                                                         \
  }
#define ROUTE_NAMES(x) x##_direct, x##_tail, x##_pointertail, x##_pointer,
#define EACH_SLEEPER(f) f(small) f(large) f(libc) f(library) f(alloca) f(aligned) f(aligned_alloca)

EACH_SLEEPER(ROUTES)

int main(void) {
  void *(*routes[])(void *) = {EACH_SLEEPER(ROUTE_NAMES)};
  enum { COUNT = sizeof routes / sizeof *routes };
  pthread_t threads[COUNT];
  for (int i = 0; i < COUNT; i++)
    if (pthread_create(&threads[i], NULL, routes[i], NULL)) return 1;
  for (int i = 0; i < COUNT; i++) pthread_join(threads[i], NULL);
  return 0;
}
#endif
