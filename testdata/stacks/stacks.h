// What the programs in this folder share.
#pragma once
#include "../programs/burn.h"

// FRAME marks a function that keeps its name and its frame, and is called as written.
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

// REPEAT runs the statement after it in batches, until the thread has used so much more CPU time.
#define REPEAT(seconds, batch)                                                                                      \
  for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + (seconds); seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;) \
    for (int round = 0; round < (batch); round++)
