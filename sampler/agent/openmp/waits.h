// The regions and barriers of a team, as calls between threads. Their object is the team.
#pragma once
#include "openmp/parallel.h"
#include "threads/recorder.h"

// For parallel.c. The opener calls waits_open and waits_close around the runtime. Each member calls waits_join before
// it is linked to the team, and waits_arrive after it no longer is.
void waits_open(struct region *r, const void *function, struct caller caller);
void waits_join(struct region *r);
void waits_arrive(struct region *r);
void waits_close(struct region *r);

// waits_team returns the calling thread's team, or NULL if it has no other member.
const struct team *waits_team(void);

// BARRIER_ENTER is CALL_ENTER for a barrier of that team.
#define BARRIER_ENTER(function) barrier_enter((const void *)(function), THIS_CALLER)
static inline __attribute__((always_inline)) struct thread_recorder *barrier_enter(const void *function,
                                                                                   struct caller caller) {
  const struct team *team = waits_team();
  return team ? call_enter(KIND_BARRIER, object_at(team, false), function, caller) : NULL;
}

// runtime_leave is call_leave for a function of the runtime, which the loader may have bound only in this call.
static inline __attribute__((always_inline)) void runtime_leave(struct thread_recorder *r, enum kind kind,
                                                                const void *function) {
  if (r) r->call.function = function;
  call_leave(r, kind);
}
