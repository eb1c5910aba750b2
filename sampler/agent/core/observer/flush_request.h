// A process pool ends its workers with SIGTERM as soon as their last task is done. So that this
// loses nothing, a process that is about to do so first has the worker's observer write all it has.
#pragma once
#include "core/settings.h"

// flush_requests_prepare precedes a fork.
void flush_requests_prepare(void);

// flush_request_own has this process's observer write all it has, and waits for that.
void flush_request_own(void);

// flush_requests_futex returns the word on which this process's observer is to sleep.
_Atomic uint32_t *flush_requests_futex(void);

// These are for the observer.
void flush_requests_accept(void);
bool flush_requested(void);
void flush_request_done(void);
