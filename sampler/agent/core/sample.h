// Taking a sample, which is the work of the signal handler.
#pragma once
#include "core/scratch.h"
#include "core/threads.h"

// What the kernel has passed to the handler.
struct interruption {
  struct thread *thread;
  const siginfo_t *info;
  const void *ucontext;
};

// sample_take records the calling thread's interrupted context. It is given a struct interruption.
void sample_take(struct scratch *scratch, void *interruption);

// sample_overlook_sleeps keeps the calling thread's blocks so far from alerting the observer.
void sample_overlook_sleeps(struct thread *t);
