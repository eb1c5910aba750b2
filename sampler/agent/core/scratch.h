// Scratch space for an unwinding: its result, its cache of rules, and a stack to run on. That is too large for each
// thread to have, so it is borrowed from a pool, which holds as many as have been in use at once. A thread gets the
// same again if that is free, with its rules cached.
#pragma once
#include "core/stack.h"

// The stack that an unwinding takes. Most is for the tables of a library that may be going away.
enum { UNWINDER_STACK = 16 << 10 };

struct scratch {
  _Atomic bool taken;
  struct scratch *older;
  struct stack stack;
  struct rule_cache cache;
  _Alignas(16) char room[2 * UNWINDER_STACK];
};

// scratch_borrow returns NULL if there is no memory. It takes no lock, so the handler may call it.
struct scratch *scratch_borrow(void);
static inline void scratch_return(struct scratch *scratch) {
  atomic_store_explicit(&scratch->taken, false, memory_order_release);
}

// scratch_run calls a function on the stack of a borrowed scratch space, and returns that. Signals must be blocked.
void scratch_run(struct scratch *scratch, void (*function)(struct scratch *, void *), void *argument);

// scratch_call blocks signals, borrows a scratch space and runs a function there, or else returns false. That
// is how wrappers unwind: the table of modules is not for two users in one thread, and the program's stack may be
// nearly full.
bool scratch_call(void (*function)(struct scratch *, void *), void *argument);

// scratch_find_module is module_find, called so.
unsigned scratch_find_module(uintptr_t pc);

// scratch_restart is for the child of a fork.
void scratch_restart(void);
