// A team is threads that run code for another, as in an OpenMP region. While it is open, its opener's stack
// above `opener` stands still, so a member's handler can go on unwinding there. Opening one thus costs a few stores.
#pragma once
#include "base/base.h"

struct thread;

// Its memory must never be unmapped.
struct team {
  const struct team *itself; // tells it from what a stale link points to
  void *body;                // the function that each member runs
  struct thread *owner;
  _Atomic uint32_t serial; // odd while it is open
  uint32_t label;          // for the members to inherit: what the opener has marked its own code with
  uint32_t site;           // of the opener's call, if that has been recorded; else 0
  uintptr_t outer_link;    // the opener's; see struct thread
  struct registers opener;
};

// linked_team returns the team that a thread's link stands for, or NULL.
static inline const struct team *linked_team(uintptr_t link) { return link ? *(const struct team *const *)link : NULL; }
