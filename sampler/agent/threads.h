// The measured threads.
#pragma once
#include <signal.h>

#include "counters.h"
#include "events.h"
#include "ledger.h"
#include "loops.h"
#include "named.h"
#include "ring.h"
#include "stack.h"

enum {
  MAX_THREADS = 4096,             // at once; the record of one that has ended is used again
  MAX_REGIONS = 8,                // nested OpenMP regions opened by one thread
  SIGNAL_STACK_SIZE = 512 << 10,  // the program's SA_ONSTACK handlers may run here too
  HANDLER_STACK_SIZE = 64 << 10,  // the unwinder needs under 16 KiB
};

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
  const void *entry;      // the wrapper that opened it, and what that stands in for
  void *runtime;
  void *const *functions; // all of that runtime's, if tracing; see team.h
  struct team_loops loops;
  uint32_t named_path; // the named regions that the opener was in
};

enum thread_state { THREAD_FREE, THREAD_STARTING, THREAD_LIVE, THREAD_ENDED };

// Records are never unmapped, so a stale pointer to one is safe to read.
struct thread {
  // Written by the thread, read by the observer. From the ring's end to the ledger's start is one
  // page, the only one that the observer touches while the thread stays blocked.
  struct ring ring;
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

  struct ledger ledger; // the observer's own
  struct thread_counters counters;

  // The thread's own.
  int timer; // -1 if none; guarded by the lock of signals.c
  unsigned open_regions;
  void *argument;
  bool returns_int;
  stack_t program_stack; // what the program believes its alternate signal stack to be
  nanos last_wall, last_cpu, last_tick, rest_until;
  long last_sleeps;
  unsigned previous; // which of `stacks` the observer has
  struct region regions[MAX_REGIONS];
  struct stack stacks[2];
  struct rule_cache cache;

  _Alignas(PAGE) char signal_guard[PAGE];
  char signal_stack[SIGNAL_STACK_SIZE];
  char handler_stack[HANDLER_STACK_SIZE];
};

extern THREAD_LOCAL struct thread *self;
extern _Atomic(struct thread *) threads[MAX_THREADS];
extern _Atomic unsigned thread_count; // entries of `threads` in use; one can be NULL

// threads_start measures the calling thread, as the first of its process.
bool threads_start(void);

// threads_restart does so in the child of a fork, and forgets the parent's other threads.
void threads_restart(void);

// thread_leave precedes the raw system call that ends a thread.
void thread_leave(int status);

// The status of the last thread to leave so. It is the process's if the observer is the last to go.
extern _Atomic int last_exit_status;

// thread_aside calls function(a, b) with signals blocked, on the handler's stack if the calling thread has one. That is how
// wrappers unwind: the table of modules is not for two users in one thread, and the program's stack may be nearly full.
void thread_aside(void (*function)(void *, void *), void *a, void *b);

// thread_module is module_find, called so.
unsigned thread_module(uintptr_t pc);

// thread_owns_region reports whether address is that of a region record.
bool thread_owns_region(uintptr_t address);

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
void sample_take(struct thread *t, const void *ucontext, const struct source *source);
