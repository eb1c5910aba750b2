// Finding the OpenMP runtime from a call that any member of a team makes. If the runtime came with
// a local dlopen, a member may not ask the loader: its opener may be running a library's
// constructor, with the loader's lock held. So the opener looks everything up beforehand.
#pragma once
#ifdef HPCIMB_TRACING
#include "threads.h"
#include "wrap.h"

// team_prepare looks up the functions of the runtime of a region that is being opened.
void team_prepare(struct region *r);

// team_function returns one of them, or NULL.
void *team_function(const struct region *r, const struct original *entry);

// team_find returns a function of the runtime that `caller` uses.
void *team_find(const struct original *entry, const void *caller);

// team_offers reports whether the runtime of a region, or without one the program's, has a function.
bool team_offers(const struct region *r, const struct original *entry);

#define TEAM_RUNTIME(name, caller) \
  ((__typeof__(&wrapper_##name))(original_##name.address ? original_##name.address : team_find(&original_##name, caller)))

// TEAM_FUNCTION declares one for TEAM_RUNTIME that is not wrapped.
#define TEAM_FUNCTION(type, name, parameters)                                                            \
  static struct original original_##name __attribute__((used, section("hpcimb_originals"))) = {#name, 0}; \
  type wrapper_##name parameters

#else
#define team_function(r, entry) NULL
#endif
