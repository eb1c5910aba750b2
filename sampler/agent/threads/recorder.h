// The recorder of the calls in which threads and processes wait for each other. internal/journal/waits/call.go says
// what they mean.
//
//   recorder.c                  the course of one call, and of a thread
//   unfinished.c                what the observer writes for a thread that is in a call, or makes none
//   objects.c                   names for what is waited on
//   barrier.c, conditions.c, locks.c, futex.c, children.c    the wrappers of libc; those of OpenMP are in its folder
//
// A call is written when it exits. Until then it stands in the recorder, also between windows, where no clock is read.
#pragma once
#include <errno.h>

#include "core/threads.h"
#include "threads/objects.h"
#include "waits/sites.h"
#include "waits/windows.h"

enum { STREAM_THREADS = 7 };

struct thread_call {
  enum kind kind; // KIND_UNKNOWN for no call
  uint32_t members, site;
  struct object object;
  nanos entry, cpu;                  // or 0, if it was entered between windows
  struct caller caller;              // its sp is 0 if the call has no frame, as that of an idle OpenMP worker
  const void *function;              // the original
  const struct registers *registers; // to find the site from, if that is not known; or NULL
};

struct thread_recorder {
  _Atomic uint64_t changes; // odd while the thread is in the recorder's own code
  struct thread *thread;
  bool silent;  // it belongs to MPI, and records nothing
  bool counted; // it has a share of the allowance
  bool opening; // its call opens an OpenMP region
  nanos spawning_since;
  struct thread_call call;
  struct registers registers;
  struct window window;
  struct sites sites;
  struct shown { // the observer's: the last provisional entry
    uint64_t state;
    nanos first, last; // when it was written for that state
    uint32_t site;
    bool stands;
  } shown;
  struct log log;
};

extern struct windows thread_windows;
extern _Atomic bool calls_wanted;

// recorder_for returns NULL if there is no memory. The observer may call it too.
struct thread_recorder *recorder_for(struct thread *t);

// recorder_take returns the calling thread's for a change, or NULL if it records nothing or is interrupted in one.
// recorder_give, or a function that says that it does so, must follow.
struct thread_recorder *recorder_take(void);
static inline void recorder_give(struct thread_recorder *r) {
  uint64_t changes = atomic_load_explicit(&r->changes, memory_order_relaxed);
  atomic_store_explicit(&r->changes, changes + 1, memory_order_release);
}

// recorder_take_for also returns NULL for a call within another, or within MPI.
struct thread_recorder *recorder_take_for(struct caller caller);

// call_time follows the windows for a call that is entered now. It returns the time, or 0 between windows.
nanos call_time(struct thread_recorder *r);

// call_site returns that of a call whose frame still stands.
uint32_t call_site(struct thread_recorder *r, const struct thread_call *c);

// call_exit_time returns the time for a call that exits now, or 0 if it lies wholly between windows.
nanos call_exit_time(struct thread_recorder *r);

// call_write needs an open window. A call without an entry begins where the record so far ends.
void call_write(struct thread_recorder *r, const struct thread_call *c, nanos exit);

// call_begin makes a call the thread's present one, and gives the recorder back.
void call_begin(struct thread_recorder *r, enum kind kind, struct object object, const void *function,
                struct caller caller);

// CALL_ENTER is for the frame that calls the original. It returns NULL if the call is not recorded.
#define CALL_ENTER(kind, object, function) call_enter(kind, object, (const void *)(function), THIS_CALLER)
static inline __attribute__((always_inline)) struct thread_recorder *
call_enter(enum kind kind, struct object object, const void *function, struct caller caller) {
  struct thread_recorder *r = recorder_take_for(caller);
  if (!r) return NULL;
  registers_here(&r->registers);
  call_begin(r, kind, object, function, caller);
  return r;
}

// call_leave ends it as what it has proved to be: nothing is written of KIND_UNKNOWN. The recorder may be NULL.
void call_finish(struct thread_recorder *r, enum kind kind);
static inline __attribute__((always_inline)) void call_leave(struct thread_recorder *r, enum kind kind) {
  if (r) call_finish(r, kind);
  __asm__ volatile(""); // no tail call: the site is found from this frame
}

// kind_by_error says what a wait has proved to be, whose function returns its error as those of pthreads and C11 do.
static inline enum kind kind_by_error(enum kind kind, int error) {
  enum { THRD_TIMEDOUT = 4 };
  if (!error || error == EOWNERDEAD) return kind;
  return error == ETIMEDOUT || error == THRD_TIMEDOUT ? KIND_EXPIRE : KIND_UNKNOWN;
}

// kind_by_errno is for a Wait whose function returns 0, or else sets errno.
static inline enum kind kind_by_errno(long result) {
  return !result ? KIND_WAIT : errno == ETIMEDOUT || errno == EINTR ? KIND_EXPIRE : KIND_UNKNOWN;
}

// These surround the making of a thread or process, within which other calls are recorded as usual.
void before_spawn(struct thread *child, struct caller caller);
void after_spawn(struct object start, const void *function, struct caller caller);

// The rest is for unfinished.c.

// operation_record adds a call of one operation to a window.
void operation_record(struct window *w, const struct thread_call *c, uint64_t name, unsigned form, nanos exit,
                      nanos no_core);

// window_begin_life adds the call that a thread begins with, if its window has opened at its start.
void window_begin_life(struct window *w, const struct thread *t, enum opening opening);

// window_end_life adds the Post of an end.
void window_end_life(struct window *w, struct object end, nanos now);
