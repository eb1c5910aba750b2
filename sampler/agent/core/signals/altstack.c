#include "core/signals/altstack.h"

#include <sys/auxv.h>

#include "base/sync.h"
#include "core/scratch.h"
#include "core/signals/handlers.h"
#include "core/signals/signals.h"
#include "wrap/wrap.h"

enum {
  AUX_FRAME_SIZE = 51, // AT_MINSIGSTKSZ, which older headers lack
  USUAL_FRAME = 4096,  // what an AVX-512 frame takes, for kernels that do not say
  FRAMES = 3,          // a sample's, and those of the two signals that may come on top (see handlers.c)
  // Handlers of the program's run here too if they may have interrupted a goroutine, or are set past the wrappers.
  // They get room in proportion to their thread's stack.
  PART_OF_THREAD = 32,
  MOST = 256 << 10,
};
#define AUTODISARM (1u << 31) // SS_AUTODISARM, which libc's headers lack

static _Atomic bool must_yield;

// Go's block every signal that libc lets them. A handler that does not may still pass a signal on to one that does.
void altstack_note_handler(uint64_t mask) {
  uint64_t kernels = signal_bit(SIGKILL) | signal_bit(SIGSTOP);
  uint64_t libcs = signal_bit(FIRST_LIBC_SIGNAL) | signal_bit(RESERVED_SIGNAL);
  if ((mask | kernels | libcs) == UINT64_MAX) must_yield = true;
}

size_t altstack_size(size_t thread_size) {
  int error = errno;
  size_t frame = MAX(getauxval(AUX_FRAME_SIZE), (unsigned long)USUAL_FRAME);
  errno = error;
  size_t size = MAX(FRAMES * frame + UNWINDER_STACK, MIN(thread_size / PART_OF_THREAD, (size_t)MOST));
  return (size + PAGE - 1) & -(size_t)PAGE;
}

static stack_t installed(void) {
  stack_t stack = {.ss_flags = SS_DISABLE};
  SYS(SYS_sigaltstack, 0, &stack);
  stack.ss_flags &= ~SS_ONSTACK;
  return stack;
}

static bool on_programs(const struct altstack *s, uintptr_t sp) {
  return sp - 1 - (uintptr_t)s->programs.ss_sp < s->programs.ss_size;
}

static void install_agents(void *stack, void *unused) {
  const struct altstack *s = stack;
  (void)unused;
  SYS(SYS_sigaltstack, (&(stack_t){.ss_sp = s->base, .ss_size = s->size}));
}

// The kernel does not replace a stack that is in use, so this is done from the other. Signals must be blocked.
static void take_back(struct altstack *s) { call_on_stack(s, NULL, install_agents, s->base + s->size); }

void altstack_install(struct altstack *s) {
  s->yielding = false;
  SYS(SYS_sigaltstack, (&(stack_t){.ss_sp = s->base, .ss_size = s->size}), &s->programs);
}

void altstack_remove(struct altstack *s) {
  if (installed().ss_sp == s->base) SYS(SYS_sigaltstack, &s->programs);
}

// The kernel answers, with the program's stack in place for the moment.
long altstack_exchange(const stack_t *stack, stack_t *old) {
  if (!self || !agent_active()) return SYS(SYS_sigaltstack, stack, old);
  struct altstack *s = &self->altstack;
  uint64_t mask = block_signals();
  altstack_remove(s);
  long result = SYS(SYS_sigaltstack, stack, old);
  stack_t now = installed();
  if (now.ss_sp == s->base && old && !result) *old = s->programs; // a handler that runs on the agent's has asked
  if (now.ss_sp != s->base) s->programs = now;
  if (now.ss_sp != s->base && !s->yielding) take_back(s);
  restore_signals(mask);
  if (stack && s->programs.ss_size) handlers_wrap_all();
  return result;
}

void altstack_reclaim(void) {
  if (!self || !self->altstack.yielding) return;
  uint64_t mask = block_signals();
  take_back(&self->altstack);
  self->altstack.yielding = false;
  restore_signals(mask & ~signal_bit(RESERVED_SIGNAL));
}

// Both runners start on a signal's frame, and return to the kernel through it.
static void run(int number, siginfo_t *info, ucontext_t *context, signal_handler *handler, uint64_t mask) {
  restore_signals(mask);
  handler(number, info, context);
}

static void after_handler(void *ucontext) {
  ucontext_t *context = ucontext;
  struct altstack *s = &self->altstack;
  install_agents(s, NULL);
  s->yielding = false;
  s->programs = context->uc_stack; // the kernel would restore that
  context->uc_stack = (stack_t){.ss_sp = s->base, .ss_size = s->size};
}

// Some libraries make a coroutine by jumping back into a handler that has returned, so its frame must stay as it is.
static void run_on_programs(int number, siginfo_t *info, ucontext_t *context, signal_handler *handler, uint64_t mask) {
  static const uint64_t all = UINT64_MAX;
  struct altstack *s = &self->altstack;
  context->uc_stack = s->programs;
  if (s->programs.ss_flags & AUTODISARM) s->programs = (stack_t){.ss_flags = SS_DISABLE};
  if (s->yielding) SYS(SYS_sigaltstack, &s->programs);
  restore_signals(s->yielding ? mask | signal_bit(RESERVED_SIGNAL) : mask);
  handler(number, info, context);
  if (!self) return;
  SYS(SYS_rt_sigprocmask, SIG_SETMASK, &all, 0, sizeof all);
  call_without_trace(after_handler, context, self->altstack.base + self->altstack.size);
}

// distance_to returns how far a frame at the top of the agent's stack must move to lie below `top`.
static intptr_t distance_to(const struct altstack *s, uintptr_t top) {
  return (intptr_t)(top - (uintptr_t)(s->base + s->size)) & -(intptr_t)SIGNAL_FRAME_ALIGNMENT;
}

void altstack_deliver(int number, siginfo_t *info, ucontext_t *context, signal_handler *handler, uint64_t mask) {
  struct altstack *s = self ? &self->altstack : NULL;
  uintptr_t start = signal_frame_start(context), sp = stack_pointer_of_signal(context);
  if (!s || !altstack_holds(s, start) || altstack_holds(s, sp))
    signal_frame_enter(number, info, context, handler, mask, run);

  uintptr_t top = on_programs(s, sp) ? sp - RED_ZONE : (uintptr_t)s->programs.ss_sp + s->programs.ss_size;
  intptr_t distance = distance_to(s, top);
  bool fits = on_programs(s, start + (uintptr_t)distance);
  s->yielding = fits && must_yield;
  if (s->yielding) signals_yield(); // only the reserved signal can be blocked unseen
  // Go has found the agent's stack, and counts on it
  bool on_goroutine = must_yield && s->thread_top - sp >= s->thread_size;
  if (!fits) distance = s->programs.ss_size || on_goroutine ? 0 : distance_to(s, sp - RED_ZONE);
  if (distance) copy_block((char *)start + distance, (const void *)start, (uintptr_t)(s->base + s->size) - start);
  signal_frame_relocate((char *)context + distance, distance);
  signal_frame_enter(number, (char *)info + distance, (char *)context + distance, handler, mask,
                     fits ? run_on_programs : run);
}

WRAPPER(int, sigaltstack, (const stack_t *stack, stack_t *old)) {
  return self ? (int)with_errno(altstack_exchange(stack, old)) : REAL(sigaltstack)(stack, old);
}

#define JUMP(name)                                \
  WRAPPER(void, name, (void *place, int value)) { \
    altstack_reclaim();                           \
    REAL(name)(place, value);                     \
  }
JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)

// This one aborts at a jump to a lower address, unless the kernel says that it leaves the alternate stack.
WRAPPER_SINCE("2.11", void, __longjmp_chk, (void *place, int value)) {
  altstack_reclaim();
  if (self && on_programs(&self->altstack, (uintptr_t)&place)) REAL(siglongjmp)(place, value);
  else REAL(__longjmp_chk)(place, value);
}

WRAPPER(int, setcontext, (const ucontext_t *to)) {
  altstack_reclaim();
  return REAL(setcontext)(to);
}
WRAPPER(int, swapcontext, (ucontext_t * from, const ucontext_t *to)) {
  altstack_reclaim();
  return REAL(swapcontext)(from, to);
}
