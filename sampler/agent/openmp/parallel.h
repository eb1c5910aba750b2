// An OpenMP parallel region.
#pragma once
#include "core/stack.h"
#include "core/team.h"
#include "openmp/loops.h"

enum { MAX_REGIONS = 8 }; // nested ones opened by one thread

// All that the members read, up to the team's site, is in one cache line.
struct region {
  _Alignas(64) void *first_word; // libgomp reads the first word of a region's data for task reductions
  void *data;
  size_t argument_count;
  struct team team;
  struct thunk *opened_by; // NULL in a static program
  struct team_loops loops;

  // For waits.c.
  struct thread_recorder *recorder; // the opener's, if it records the region
  const void *function;
  struct caller caller;
  _Alignas(64) const struct runtime *runtime; // or NULL; members read it, so it is written only when it changes
  bool has_had_others;                        // some team that was opened here had more than one member
};
