// Sampling by perf events: counters, and a clock for rates above the kernel's tick.
#pragma once
#include "core/settings.h"

// The descriptors are in the observer's table, where the program cannot see them.
struct sources {
  _Atomic uint32_t ready;                // the observer has opened them
  _Atomic int fds[MAX_SOURCES];          // 0 if closed, else one more than the descriptor
  _Atomic uint32_t handled[MAX_SOURCES]; // signals taken
  uint32_t granted[MAX_SOURCES];         // signals allowed so far
};

struct thread;

// sources_await is called by a new thread, so that its first events are not missed.
void sources_await(struct thread *t);

// sources_find returns the source that has sent a signal, or NULL. It is called by the handler.
const struct source *sources_find(struct thread *t, int fd);

// sources_refresh opens a thread's sources if need be, and lets them send more signals.
void sources_refresh(struct thread *t);
void sources_close(struct thread *t);

// sources_forget is for a new observer, whose descriptor table is empty.
void sources_forget(struct thread *t);
