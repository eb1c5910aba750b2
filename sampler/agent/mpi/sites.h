// The stacks from which a thread calls MPI. A frame is known by where its return address lies and by what that is, so
// a stack that was seen before is recognised with a load for each frame.
#pragma once
#include "mpi/call.h"

enum {
  STACK_BUCKET_BITS = 11,
  STACK_WORDS = 1 << 16, // for about 2,000 stacks; when they are full, all are forgotten
};

// Within a window it is a whole stack. Outside, it reaches only as far as the program's own call.
struct known_stack {
  struct known_stack *next;
  struct caller caller;
  uint64_t circumstances; // the function, and what else decides its site
  uintptr_t place;        // the return address of the program's call, beyond MPI's bindings for other languages
  struct call_total *total;    // the last that it added to
  uint32_t site;          // of a whole stack
  uint32_t depth;
  struct {
    const uintptr_t *at;
    uintptr_t pc;
  } returns[];
};

struct sites {
  size_t used;
  struct known_stack *buckets[1 << STACK_BUCKET_BITS];
  uintptr_t words[STACK_WORDS];
};

// sites_find returns the stack of a call that has returned. It is valid until the thread's next.
struct known_stack *sites_find(const struct call *c);

// sites_record returns the number of the call's whole stack, with the function as its leaf. It takes microseconds.
uint32_t sites_record(const struct call *c);
