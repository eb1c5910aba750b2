// The system call in which a thread is blocked, as the kernel shows it to the observer.
#pragma once
#include "base/base.h"

enum { CALL_ARGUMENTS = 6 };

struct blocked_call {
  long tid;
  long number; // -1 if the thread is in none, as in a page fault
  uint64_t arguments[CALL_ARGUMENTS];
};
