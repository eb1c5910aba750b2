// Futexes that are used through libc's syscall(), as by Rust, TBB and C++'s futures and atomic waits.
#include <linux/futex.h>

#include "core/feature.h"
#include "threads/recorder.h"

enum { EVERYBODY_FROM = 1 << 22 }; // the kernel allows no more threads

static enum kind kind_of(long operation) {
  switch (operation & FUTEX_CMD_MASK & INT32_MAX) {
  case FUTEX_WAIT: case FUTEX_WAIT_BITSET: return KIND_WAIT;
  case FUTEX_WAKE: case FUTEX_WAKE_BITSET: return KIND_WAKE;
  default: return KIND_UNKNOWN;
  }
}

// A wait whose word has changed already, and a wake that finds nobody, are nothing.
static enum kind outcome_of(enum kind kind, long result) {
  if (kind == KIND_WAKE) return result > 0 ? KIND_WAKE : KIND_UNKNOWN;
  return kind_by_errno(result);
}

static long futex(system_caller *original, struct caller caller, const long *a) {
  enum kind kind = kind_of(a[1]);
  struct object word = object_at((void *)a[0], !(a[1] & FUTEX_PRIVATE_FLAG));
  struct thread_recorder *r = kind ? call_enter(kind, word, (void *)original, caller) : NULL;
  int count = MAX((int)a[2], 1); // as the kernel takes it
  if (r && kind == KIND_WAKE && count < EVERYBODY_FROM) r->call.members = (uint32_t)count;
  long result = original(SYS_futex, a[0], a[1], a[2], a[3], a[4], a[5]);
  if (r) call_leave(r, outcome_of(kind, result));
  return result;
}

FEATURE(futex, .futex = futex);
