// The tables of communicators and requests belong to the process. They are locked only once a second thread has
// called MPI, whatever level of threading the program has asked for: MPI's own threads may come here too.
#pragma once
#include "mpi/recorder.h"

extern _Atomic bool tables_shared, tables_locked;

// share_introduce precedes a thread's first call. These two return false if another thread keeps the tables for
// seconds, as one would that has jumped out of a signal handler.
bool share_introduce(struct recorder *r);
bool share_await_lock(void);

// share_begin must be called while the recorder is busy, and sets *locked for share_end.
static inline bool share_begin(bool *locked) {
  atomic_signal_fence(memory_order_seq_cst);
  *locked = atomic_load_explicit(&tables_shared, memory_order_relaxed);
  return !*locked || !atomic_exchange(&tables_locked, true) || share_await_lock();
}

static inline void share_end(bool locked) {
  if (locked) atomic_store_explicit(&tables_locked, false, memory_order_release);
  atomic_signal_fence(memory_order_seq_cst);
}

// share_restart is for the child of a fork. It returns false if the tables may have been half changed.
bool share_restart(const struct recorder *own);
