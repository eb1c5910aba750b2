// The observer's account of where one thread's time went.
#pragma once
#include "core/observer/naps.h"
#include "core/observer/peers.h"
#include "core/output/entries.h"
#include "core/stack.h"

enum { AFFINITY_BYTES = 256 };

struct account {
  bool open;
  bool in_team;    // as last written
  bool observed;   // it has been seen blocked since its last sample
  bool napping;    // when it was last seen blocked
  bool in_region;  // likewise
  int syscall_fd, schedstat_fd; // 0 if not open, else one more than the descriptor
  nanos wall, cpu; // its clocks, as far as they are accounted for
  nanos seen_cpu;  // its CPU clock at the last look
  nanos still_since, next_look; // while it stays blocked
  nanos queued;    // time spent waiting for a CPU, not yet accounted for; negative if that was done in advance
  nanos waking;    // time from being woken to running, not yet written; it counts as blocked
  nanos stopped;   // stops_total, as far as it is accounted for
  nanos unobserved; // time blocked since it was last seen so
  uint64_t run_delay, slices; // from schedstat
  uint64_t sleeps;            // the slices whose sleeps are not yet accounted for
  nanos nap_cpu;              // CPU time that naps have taken, likewise
  uint64_t switches[2];       // voluntary and involuntary
  node running, blocked;      // where it was last seen in each state, or 0
  node blocked_stack;         // the second without its system call and marker
  struct naps naps;
  struct last_peer peer;
  uint32_t affinity_sum;
  node path[MAX_DEPTH]; // the nodes of its last sample, outermost first
  struct entries entries;
};

struct thread;

void accounts_reset(void);

enum update {
  ROUTINE_UPDATE,
  FINAL_UPDATE,     // account for all time up to now
  FINAL_UNOBSERVED, // the same for a thread that is blocked only because it waits for the observer
};

// account_update takes in the thread's samples and looks whether it is blocked. It sets *eventful
// if the thread has blocked, and returns false if the thread is gone.
bool account_update(struct thread *t, nanos now, enum update update, bool *eventful);

// account_write hands what has been accounted for to the output.
void account_write(struct thread *t, bool final);

void account_close(struct thread *t);

// account_forget_descriptors is for a new observer, whose descriptor table is empty.
static inline void account_forget_descriptors(struct account *a) { a->syscall_fd = a->schedstat_fd = 0; }
