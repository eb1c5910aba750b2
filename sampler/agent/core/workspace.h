// What an unwinding needs is too large for each thread to have, so it is borrowed. There are as many
// workspaces as have been in use at once. A thread gets the same again if that is free, with its rules cached.
#pragma once
#include "core/stack.h"

// The stack that an unwinding takes. Most is for the tables of a library that may be going away.
enum { UNWINDER_STACK = 16 << 10 };

struct workspace {
  _Atomic bool taken;
  struct workspace *older;
  struct stack stack;
  struct rule_cache cache;
  _Alignas(16) char room[2 * UNWINDER_STACK];
};

// workspace_borrow returns NULL if there is no memory. It takes no lock, so the handler may call it.
struct workspace *workspace_borrow(void);
static inline void workspace_return(struct workspace *w) {
  atomic_store_explicit(&w->taken, false, memory_order_release);
}

// workspace_run calls a function on a borrowed workspace's stack, and returns the workspace. Signals must be blocked.
void workspace_run(struct workspace *w, void (*function)(struct workspace *, void *), void *argument);

// workspace_call blocks signals, borrows a workspace and runs a function there, or else returns false. That
// is how wrappers unwind: the table of modules is not for two users in one thread, and the program's stack may be
// nearly full.
bool workspace_call(void (*function)(struct workspace *, void *), void *argument);

// workspace_module is module_find, called so.
unsigned workspace_module(uintptr_t pc);

// workspaces_restart is for the child of a fork.
void workspaces_restart(void);
