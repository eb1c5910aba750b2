// The measured threads.
#pragma once
#include <signal.h>

#include "altstack.h"
#include "counters.h"
#include "events.h"
#include "ledger.h"
#include "loops.h"
#include "named.h"
#include "ring.h"
#include "stack.h"

enum { MAX_REGIONS = 8 }; // nested OpenMP regions opened by one thread

// An OpenMP parallel region. While it is open, its opener's stack above `opener` stands still, so
// a team member's handler can unwind it. Opening a region thus costs a few stores.
struct region {
  _Alignas(64) void *first_word; // libgomp reads the first word of a region's data for task reductions
  void *body, *data;
  size_t argument_count;
  struct thread *owner;
  _Atomic uint32_t serial; // odd while open; all that the team reads ends here, in one cache line
  uintptr_t outer_link;
  struct registers opener;
  struct thunk *opened_by; // NULL in a static program
  struct team_loops loops;
  uint32_t named_path; // the named regions that the opener was in
};

enum thread_state { THREAD_FREE, THREAD_STARTING, THREAD_LIVE, THREAD_ENDED };

// A record is used again when its thread has ended, and is never unmapped, so a stale pointer to one is safe to read.
struct thread {
  // Written by the thread, read by the observer. A brief thread, or one that stays blocked, touches only the first page.
  struct thread *_Atomic next; // of all records
  struct thread *next_free;
  _Atomic int state;
  long tid;
  nanos start_wall, start_cpu, end_wall, end_cpu;
  uintptr_t routine;        // what it was started with, or 0 for the first thread
  uintptr_t origin;         // an address in the frame that calls the routine
  volatile uintptr_t link;  // an address, in the frame that calls a region's body, that points to the region
  const struct region *volatile last_region; // the last that it joined, and that one's serial
  volatile uint32_t last_serial;
  volatile bool in_team;
  _Atomic nanos barrier_delay; // from the opening of barriers to its leaving them; the observer takes it
  uint64_t end_switches[2]; // voluntary and involuntary
  struct sources sources;
  struct journal *_Atomic journal; // made when first used
  struct loop_book *_Atomic loops; // likewise
  struct value_book *_Atomic values; // likewise
  struct named_book *_Atomic named; // likewise

  // The thread's own.
  int timer; // -1 if none; guarded by the lock of signals.c
  unsigned open_regions;
  void *argument;
  bool returns_int;
  struct altstack altstack;
  nanos last_wall, last_cpu, last_tick, rest_until;
  long last_sleeps;
  unsigned last_depth; // of last_frames

  struct ring ring;
  struct thread_counters counters;
  struct ledger ledger; // the observer's own

  struct region regions[MAX_REGIONS];
  uint64_t small_ring[SMALL_RING];
  frame last_frames[MAX_DEPTH]; // the stack that the observer has, outermost first
};

extern THREAD_LOCAL struct thread *self;
extern struct thread *_Atomic first_thread;

// The program's threads that have not ended, and those that could not be measured.
extern _Atomic unsigned threads_alive, threads_refused;

// threads_start measures the calling thread, as the first of its process.
bool threads_start(void);

// threads_restart does so in the child of a fork, and forgets the parent's other threads.
void threads_restart(void);

// thread_leave precedes the raw system call that ends a thread.
void thread_leave(int status);

// The status of the last thread to leave so. It is the process's if the observer is the last to go.
extern _Atomic int last_exit_status;

// thread_release lets a record be used again.
void thread_release(struct thread *t);

// linked_region returns the region that a thread's link stands for, or NULL.
static inline const struct region *linked_region(uintptr_t link) { return link ? *(const struct region *const *)link : NULL; }

static inline bool thread_in_region(const struct thread *t) { return t->last_region && t->last_region->serial == t->last_serial; }

static inline bool is_agent_code(const struct module *m, uintptr_t pc) {
#ifdef HPCIMB_STATIC
  extern const char __start_hpcimb_code[], __stop_hpcimb_code[];
  return m->program && pc >= (uintptr_t)__start_hpcimb_code && pc < (uintptr_t)__stop_hpcimb_code;
#else
  (void)pc;
  return m->agent;
#endif
}

// sample_overlook_sleeps keeps the calling thread's blocks so far from alerting the observer.
void sample_overlook_sleeps(struct thread *t);

// sample_take records the interrupted context, for a perf source or else for the timer. It is
// called by the handler only.
struct workspace;
void sample_take(struct thread *t, struct workspace *w, const void *ucontext, const struct source *source);
