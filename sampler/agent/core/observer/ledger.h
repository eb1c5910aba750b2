// The observer's account of where one thread's time went.
#pragma once
#include "core/output/entries.h"
#include "core/stack.h"

enum { AFFINITY_BYTES = 256 };

struct ledger {
  bool open;
  bool in_team;    // as last written
  bool observed;   // it has been seen blocked since its last sample
  bool in_region;  // when it was last seen blocked
  int syscall_fd, schedstat_fd; // 0 if not open, else one more than the descriptor
  nanos wall, cpu; // its clocks, as far as they are accounted for
  nanos seen_cpu;  // its CPU clock at the last look
  nanos still_since, next_look; // while it stays blocked
  nanos queued;    // time spent waiting for a CPU, not yet accounted for; negative if that was done in advance
  nanos waking;    // time from being woken to running, not yet written; it counts as blocked
  nanos unobserved; // time blocked since it was last seen so
  uint64_t run_delay, slices; // from schedstat
  uint64_t switches[2];       // voluntary and involuntary
  node running, blocked;      // where it was last seen in each state, or 0
  uint32_t affinity_sum;
  node path[MAX_DEPTH]; // the nodes of its last sample, outermost first
  struct entries entries;
};

struct thread;

void ledgers_reset(void);

enum update {
  ROUTINE,
  SETTLE,        // account for all time up to now
  SETTLE_UNSEEN, // the same for a thread that is blocked only because it waits for the observer
};

// ledger_update takes in the thread's samples and looks whether it is blocked. It sets *eventful
// if the thread has blocked, and returns false if the thread is gone.
bool ledger_update(struct thread *t, nanos now, enum update update, bool *eventful);

// ledger_write hands what has been accounted for to the output.
void ledger_write(struct thread *t, bool settling);

void ledger_close(struct thread *t);

// ledger_forget_descriptors is for a new observer, whose descriptor table is empty.
static inline void ledger_forget_descriptors(struct ledger *l) { l->syscall_fd = l->schedstat_fd = 0; }
