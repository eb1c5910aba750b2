// What the two recorders of calls, in mpi/ and threads/, share. Each has a stream, windows and an allowance of its own.
//
//   windows.c    when calls are recorded
//   log.c        their way to the file
//   sites.c      where a call was made
//   cores.c      time without a core
//   thread.c     what both know of a thread
#pragma once
#include "core/stack.h"
#include "waits/cores.h"

extern THREAD_LOCAL struct cores thread_cores;

// mpi_caller is that of the outermost call of MPI that the thread is in, if its sp is not 0.
extern THREAD_LOCAL struct caller mpi_caller;

// within_mpi reports whether a call is made within that. An error handler may have jumped out of it, and then its
// return address is gone.
static inline bool within_mpi(struct caller caller) {
  struct caller outer = mpi_caller;
  return caller.sp < outer.sp && ((const uintptr_t *)outer.sp)[-1] == outer.pc;
}
