// The observer's scan of the program's threads.
#pragma once
#include "core/settings.h"

struct scan {
  unsigned live;
  bool eventful; // a thread has blocked or woken
};

// scan_threads brings each thread's account up to date, and frees the records of those that have ended. If `final`, it
// accounts for all time up to now. `waiter` is the id of a thread that is blocked only because it waits for that, or 0.
struct scan scan_threads(bool final, bool write, long waiter);

// scan_check_count asks the kernel about the threads, and returns whether it has found one to have ended.
bool scan_check_count(unsigned live);

// scan_catch_up closes a stretch without an observer, so that its blocks are not taken for the next one that is seen.
void scan_catch_up(void);

// scan_reset forgets what was counted in the parent of a fork.
void scan_reset(void);
