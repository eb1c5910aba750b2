// What the programs in this folder share.
#pragma once
#include "../programs/burn.h"

// REPEAT runs the statement after it in batches, until the thread has used so much more CPU time.
#define REPEAT(seconds, batch)                                                                                      \
  for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + (seconds); seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;) \
    for (int round = 0; round < (batch); round++)
