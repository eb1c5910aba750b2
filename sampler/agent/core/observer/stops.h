// The times for which the whole process was stopped: by a signal, a debugger or a cgroup's freezer. To a thread's
// clocks that is sleep.
#pragma once
#include "base/base.h"

// stops_total returns for how long the process has been stopped up to an instant of the recent past. Only differences
// mean anything. Any thread may call it, though it may then miss a short stop that has just ended.
nanos stops_total(nanos until);

// The rest is the observer's.

// stops_next returns when the first stop began that ended after an instant, or INT64_MAX.
nanos stops_next(nanos after);

// stops_watch says that the observer is at work from now on. `anew` is for a new thread.
void stops_watch(bool anew);

// stops_sleep is futex_wait, and notices a stop in that time. stops_notice notices one since the last of these calls.
void stops_sleep(const void *word, uint32_t expected, nanos timeout);
void stops_notice(void);
