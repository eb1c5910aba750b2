// The observer's round of the program's threads.
#pragma once
#include "core/settings.h"

struct round {
  unsigned live;
  bool eventful; // a thread has blocked or woken
};

// round_visit brings each thread's ledger up to date, and frees the records of those that have ended. With `settle`
// it accounts for all time up to now. `waiter` is the id of a thread that is blocked only because it waits for that, or
// 0.
struct round round_visit(bool settle, bool write, long waiter);

// round_census asks the kernel about the threads, and returns whether it has found one to have ended.
bool round_census(unsigned live);

// round_catch_up closes a stretch without an observer, so that its blocks are not taken for the next one that is seen.
void round_catch_up(void);
