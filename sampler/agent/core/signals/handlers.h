// Two kinds of the program's signal handlers are wrapped: the kernel starts a thunk in their place. The program never
// sees one. These functions leave errno alone.
#pragma once
#include <signal.h>

#include "core/settings.h"

// The signals of the program's own CPU timers that are not blocked as the agent's handler starts.
extern _Atomic uint64_t profiling_admitted;

// Some calls wait with a mask of their own, and a handler's adds to that. The kernel tells only the mask
// that it will restore. This is the last such call's, with a place on the stack by which it is known.
extern THREAD_LOCAL struct waiting {
  const sigset_t *mask;
  uintptr_t frame;
} waiting;

// Whatever sets the disposition of a signal goes between these two. `on_stack` says that SA_ONSTACK may be set.
void handlers_prepare(int number);
void handlers_wrap(int number, bool on_stack);

// handlers_wrap_all catches the handlers that were set by raw system calls.
void handlers_wrap_all(void);

// handlers_start does so if any may have been set before the agent's start.
void handlers_start(bool had_altstack);

// handlers_unwrap_all gives all handlers back to the kernel as the program set them.
void handlers_unwrap_all(void);

// handler_unwrap turns what the kernel has told of a disposition into what the program set.
void handler_unwrap(struct kernel_action *action);
