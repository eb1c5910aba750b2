// What the agent asks of the OpenMP runtime that a wrapped call has gone to.
#pragma once
#include "wrap/thunks.h"

struct runtime {
  const void *entry; // the function by which it was found
  int (*team_size)(void);
  void (*schedule)(unsigned *kind, int *chunk);
  bool libomp; // which is also installed under libgomp's name
};

// runtime_of returns NULL if it is not known. It does not wait for a dlopen in another thread, which may be
// waiting for this one: a library's constructor can open a region.
const struct runtime *runtime_of(struct thunk *call);
