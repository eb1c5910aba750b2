// What a thread that calls MPI keeps. Its pages are touched only as they are needed.
#pragma once
#include "core/threads.h"
#include "mpi/call.h"
#include "mpi/cores.h"
#include "mpi/log.h"
#include "mpi/memory.h"
#include "mpi/polls.h"
#include "mpi/sites.h"
#include "mpi/totals.h"
#include "mpi/windows.h"

struct recorder {
  struct rooms {
    struct room requests, statuses, ranks, operations, nested_frees;
  } rooms; // these pass to the next thread that has the record

  struct thread *thread;   // NULL until it calls MPI
  struct caller outermost; // of the call that the thread is in, if its sp is not 0
  int handled_error;       // the code that an error handler was given during that call, or 0
  volatile bool busy;      // the thread is in the recorder's own code
  nanos no_core_before;    // since the exit of the last call that was recorded
  size_t nested_free_count;
  struct window window;
  struct cores cores;
  struct polls polls;
  struct totals_table totals;
  struct sites sites;
  struct log log;
};

static inline struct recorder *recorder_of(const struct thread *t) { return t->tables[STREAM_MPI]; }
