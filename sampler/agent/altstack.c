// A signal frame takes kilobytes, more than a coroutine's stack may have left. So every thread has
// an alternate signal stack: the program's if it installs one, and otherwise ours, unseen.
#include <errno.h>
#include <sys/auxv.h>

#include "bare.h"
#include "rivals.h"
#include "signals.h"

enum {
  AUX_FRAME_SIZE = 51,   // AT_MINSIGSTKSZ, which older headers lack
  USUAL_FRAME = 4096,    // what an AVX-512 frame takes, for kernels that do not say
  HANDLER_ENTRY = 512,   // what on_signal uses before it changes stacks
  ROOMY_STACK = 32 << 10 // a handler of the program's and our frame both fit
};

static size_t frame_size;
static _Atomic bool tight;

bool altstack_is_tight(void) { return tight; }

// shield keeps samples from landing on top of the handlers that the program has put on its stack.
static void shield(void) {
  signals_yield();
  if (atomic_exchange(&tight, true)) return;
  rivals_uncover();
  for (int number = 1; number <= 64; number++) {
    struct kernel_action action = {0};
    if (SYS(SYS_rt_sigaction, number, 0, &action, sizeof action.mask) < 0 || !(action.flags & SA_ONSTACK)) continue;
    action.mask |= signal_bit(RESERVED_SIGNAL);
    if (number != RESERVED_SIGNAL) SYS(SYS_rt_sigaction, number, &action, 0, sizeof action.mask);
  }
}

static stack_t current(void) {
  stack_t stack = {.ss_flags = SS_DISABLE};
  SYS(SYS_sigaltstack, 0, &stack);
  return stack;
}

void altstack_install(struct thread *t) {
  if (!frame_size) {
    int error = errno;
    frame_size = getauxval(AUX_FRAME_SIZE);
    frame_size = frame_size ? frame_size : USUAL_FRAME;
    errno = error;
  }
  stack_t theirs = current();
  if (theirs.ss_sp == t->signal_stack) return;
  t->program_stack = theirs;
  if (theirs.ss_flags & SS_DISABLE || theirs.ss_size < frame_size + HANDLER_ENTRY)
    SYS(SYS_sigaltstack, (&(stack_t){.ss_sp = t->signal_stack, .ss_size = sizeof t->signal_stack}));
  else if (theirs.ss_size < ROOMY_STACK) shield();
}

void altstack_remove(struct thread *t) {
  if (current().ss_sp == t->signal_stack) SYS(SYS_sigaltstack, &t->program_stack);
}

long altstack_exchange(const stack_t *stack, stack_t *old) {
  struct thread *t = self;
  if (!t || !agent_active()) return SYS(SYS_sigaltstack, stack, old);
  uint64_t mask = block_signals();
  long result = SYS(SYS_sigaltstack, stack, old);
  if (!result && old && old->ss_sp == t->signal_stack) *old = t->program_stack;
  if (!result && stack) altstack_install(t);
  restore_signals(mask);
  return result;
}
