// Windows are the stretches of time in which calls are recorded.
//
// A process has an allowance of bytes, which grows as the square root of the time. When it is spent the window closes.
// The next opens at a multiple of a period of the wall clock, a power of two that grows with the time so far. So ranks
// begin their windows together without talking, and those of a busy rank lie within those of a quiet one. Each thread
// follows its process at the entry of its next call.
#pragma once
#include "core/pause.h"
#include "mpi/log.h"

struct window {
  uint64_t state, pauses; // of the process, when the thread last followed it
  uint64_t awaited;       // the number of the process's next window
  bool open;
  bool measured; // calls are counted: measuring has begun, and is not paused
  bool called;   // the thread has made a call
  size_t unreported; // bytes that are not yet taken from the allowance
};

extern _Atomic uint64_t windows_state;

static inline bool window_is_current(const struct window *w) {
  return w->state == atomic_load_explicit(&windows_state, memory_order_relaxed) &&
         w->pauses == atomic_load_explicit(&pause_changes, memory_order_relaxed);
}

// window_follow opens or closes the thread's window for a call that is entered now. One that is `essential` is recorded
// whatever the allowance.
void window_follow(struct recorder *r, nanos now, bool essential);

// window_record adds a call to the thread's open window. If there is no room, that ends before the call.
void window_record(struct recorder *r, const struct event *e);

// window_report takes the thread's bytes from the allowance.
void window_report(struct window *w, nanos now);

// windows_allowance returns the bytes that the process's calls may have taken by some time.
uint64_t windows_allowance(nanos time);

// windows_remind is the observer's. Between windows threads read no clock, until it tells them that one is near.
void windows_remind(void);

// windows_restart is for the child of a fork.
void windows_restart(void);
