// A signal frame takes kilobytes, more than a coroutine's stack may have left, and a stack that the program
// has named for signals may have been freed since. So the alternate signal stack that the kernel knows is the
// agent's own. The program's is only remembered, and the program's handlers are moved to it.
//
// Go's handlers ask the kernel directly for that stack, and abort unless they are on it. Where there may be
// such, the agent yields: the program's stack is installed, and samples wait, for as long as a handler runs on it.
#pragma once
#include <signal.h>

#include "core/settings.h"

typedef void signal_handler(int, siginfo_t *, void *);

struct altstack {
  char *base; // the agent's; a thread's record follows it
  size_t size;
  stack_t programs;       // what the program believes to be installed
  uintptr_t thread_top;   // the thread's ordinary stack
  size_t thread_size;
  volatile bool yielding; // the program's is installed, and samples are blocked
};

// altstack_size returns how large the agent's is to be, for a thread with a stack of that size.
size_t altstack_size(size_t thread_size);

static inline bool altstack_holds(const struct altstack *s, uintptr_t address) {
  return address - (uintptr_t)s->base < s->size;
}

// These are for the thread whose stack it is.
void altstack_install(struct altstack *s);
void altstack_remove(struct altstack *s);

// altstack_exchange is sigaltstack as the program should see it; it returns a negated error number.
long altstack_exchange(const stack_t *stack, stack_t *old);

// altstack_note_handler is told the mask of each handler with SA_ONSTACK.
void altstack_note_handler(uint64_t mask);

// altstack_reclaim precedes a call by which a handler of the program's may unblock signals, or never return.
void altstack_reclaim(void);

// altstack_deliver runs a handler of the program's that has SA_ONSTACK, with a mask, where the kernel would have
// without the agent. It takes the place of one that the kernel has started with all signals blocked, and ends by that
// one's frame.
_Noreturn void altstack_deliver(int number, siginfo_t *info, ucontext_t *context, signal_handler *handler,
                                uint64_t mask);
