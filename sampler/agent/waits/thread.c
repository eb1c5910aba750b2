#include "waits/thread.h"

#include "core/feature.h"

THREAD_LOCAL struct cores thread_cores;
THREAD_LOCAL struct caller mpi_caller;

static void forget_parent(struct thread *t, bool forked) {
  (void)t;
  if (!forked) return;
  thread_cores = (struct cores){0};
  mpi_caller.sp = 0;
}

FEATURE(waits, .thread_start = forget_parent);
