// A thread that takes one short sleep after another in one place, and does next to nothing between, waits for something
// that it keeps looking at. Once a place has shown that, all short sleeps there are naps.
#pragma once
#include "core/observer/call.h"
#include "core/output/tree.h"

// A thread's clocks, and how often it has been given a CPU.
struct nap_reading {
  nanos wall, cpu; // the first stands still while it waits for a CPU
  uint64_t slices;
};

struct naps {
  node loop;  // the stack at which the thread is known to nap, or 0
  node since; // that of the short sleeps at which it has been seen since `first`, and nowhere else; or 0
  struct nap_reading first;
  nanos cost; // the CPU time that one nap takes
};

// naps_notice takes each new sight of a thread that is blocked at a stack, and returns whether it naps.
bool naps_notice(struct naps *n, const struct blocked_call *call, node at, struct nap_reading now);

// naps_explain reports whether time blocked, in so many sleeps, looks like naps.
bool naps_explain(nanos time, uint64_t sleeps);
