// An OpenMP parallel region.
#pragma once
#include "core/team.h"
#include "openmp/loops.h"

enum { MAX_REGIONS = 8 }; // nested ones opened by one thread

// All that the members read, up to the team's serial, is in one cache line.
struct region {
  _Alignas(64) void *first_word; // libgomp reads the first word of a region's data for task reductions
  void *data;
  size_t argument_count;
  struct team team;
  struct thunk *opened_by; // NULL in a static program
  struct team_loops loops;
};
