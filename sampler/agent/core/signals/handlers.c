// A handler with SA_ONSTACK would run on the agent's signal stack. Its wrapper moves it; see altstack.h.
//
// A process-wide CPU timer of the program's (setitimer, gprof) fires on the same tick as
// ours, and the kernel delivers our signal first. If our handler blocked its signal, the kernel
// would hand that to another thread, and cut its sleep short. So our handler starts with it
// unblocked, and the wrapper puts the signal off until ours is done.
//
// Each handler has a thunk of its own, so one that is saved, restored or chained to past the wrappers stays right.
#include "core/signals/handlers.h"

#include "core/signals/signals.h"
#include "wrap/thunks.h"

enum { SIGNALS = 64 };

_Atomic uint64_t profiling_admitted;
static _Atomic bool set_early;

static bool is_profiling_signal(int number) { return number == SIGPROF || number == SIGVTALRM; }

// libc never lets a program block its reserved signals, so only our handler has such a mask.
static bool is_samples_mask(uint64_t mask) {
  return (mask | signal_bit(SIGKILL) | signal_bit(SIGSTOP) | signal_bit(SIGPROF) | signal_bit(SIGVTALRM)) == UINT64_MAX;
}

THREAD_LOCAL struct waiting waiting;

static uint64_t mask_in_force(const ucontext_t *context) {
  enum { LIBC_FRAMES = 512 }; // bytes, between the wrapper and the system call
  uint64_t mask = context->uc_sigmask.__val[0];
  if (waiting.mask && waiting.frame - stack_pointer_of_signal(context) < LIBC_FRAMES && signal_ended_call(context))
    memory_copy(&mask, (uintptr_t)waiting.mask, sizeof mask);
  return mask;
}

// replace leaves a disposition alone if another thread has changed it since it was read.
static void replace(int number, struct kernel_action read, struct kernel_action wanted) {
  struct kernel_action found = exchange_action(number, &wanted);
  if (found.handler != read.handler || found.flags != read.flags || found.mask != read.mask)
    exchange_action(number, &found);
}

// The kernel has reset the handler, and left the wrapper's flags and mask.
static void finish_reset(int number, const struct thunk *k) {
  struct kernel_action left = exchange_action(number, NULL);
  if (left.handler == (void *)SIG_DFL)
    replace(number, left, (struct kernel_action){left.handler, k->key, left.restorer, k->detail});
}

// The thunk's key is the program's flags, and its detail the program's mask.
static void handler_wrapper(thunk_token token, int number, siginfo_t *info, ucontext_t *context) {
  const struct thunk *k = thunk_of(token);
  if (is_signal_frame(__builtin_frame_address(0), context)) {
    unsigned long *mask = context->uc_sigmask.__val;
    if (is_profiling_signal(number) && is_samples_mask(*mask)) {
      *mask |= signal_bit(number);
      SYS(SYS_rt_tgsigqueueinfo, SYS(SYS_getpid), SYS(SYS_gettid), number, info);
      return;
    }
    if (k->key & (unsigned)SA_RESETHAND) finish_reset(number, k);
    uint64_t itself = k->key & SA_NODEFER ? 0 : signal_bit(number);
    if (k->key & SA_ONSTACK)
      altstack_deliver(number, info, context, k->target, mask_in_force(context) | k->detail | itself);
  }
  ((signal_handler *)k->target)(number, info, context);
}

static const struct thunk *wrapper_of(const void *handler) {
  const struct thunk *k = thunk_at(handler);
  return k && k->wrapper == (void *)handler_wrapper ? k : NULL;
}

void handler_unwrap(struct kernel_action *action) {
  const struct thunk *k = wrapper_of(action->handler);
  if (!k) return;
  action->handler = k->target;
  action->flags = (action->flags & ~(unsigned long)SA_SIGINFO) | (k->key & SA_SIGINFO);
  action->mask = k->detail;
}

// wrap returns whether the signal's handler has a wrapper that stays. The caller holds the lock.
static bool wrap(int number) {
  struct kernel_action theirs = exchange_action(number, NULL), ours = theirs;
  bool stays = !(theirs.flags & SA_RESETHAND);
  if (wrapper_of(theirs.handler)) return stays;
  if (theirs.handler == (void *)SIG_DFL || theirs.handler == (void *)SIG_IGN || is_sample_handler(theirs.handler))
    return false;
  if (number >= FIRST_LIBC_SIGNAL && number <= RESERVED_SIGNAL) return false;
  if (!(theirs.flags & SA_ONSTACK) && !(is_profiling_signal(number) && stays)) return false;
  struct thunk wanted = {(void *)handler_wrapper, theirs.handler, theirs.flags, theirs.mask, NULL};
  const struct thunk *k = thunk_make(wanted);
  if (!k) return false;
  ours.handler = thunk_code(k);
  ours.flags |= SA_SIGINFO;
  if (theirs.flags & SA_ONSTACK) {
    altstack_note_handler(theirs.mask);
    ours.mask = UINT64_MAX;
  }
  replace(number, theirs, ours);
  return stays;
}

static void admit(int number, bool admitted) {
  uint64_t wanted = (profiling_admitted & ~signal_bit(number)) | (admitted ? signal_bit(number) : 0);
  if (atomic_exchange(&profiling_admitted, wanted) != wanted) signals_renew_action();
}

static void wrap_and_admit(int number) {
  bool wrapped = wrap(number);
  if (is_profiling_signal(number)) admit(number, wrapped);
}

void handlers_prepare(int number) {
  if (!settings.pid) set_early = true;
  if (!is_profiling_signal(number) || !profiling_admitted || !agent_active()) return;
  uint64_t mask = signals_lock();
  admit(number, false);
  signals_unlock(mask);
}

void handlers_wrap(int number, bool on_stack) {
  if (!(on_stack || is_profiling_signal(number)) || number < 1 || number > SIGNALS || !agent_active()) return;
  uint64_t mask = signals_lock();
  wrap_and_admit(number);
  signals_unlock(mask);
}

void handlers_wrap_all(void) {
  uint64_t mask = signals_lock();
  for (int number = 1; number <= SIGNALS; number++) wrap_and_admit(number);
  signals_unlock(mask);
}

void handlers_start(bool had_altstack) {
  if (set_early || had_altstack) handlers_wrap_all();
}

void handlers_unwrap_all(void) {
  uint64_t mask = signals_lock();
  for (int number = 1; number <= SIGNALS; number++) {
    struct kernel_action ours = exchange_action(number, NULL), theirs = ours;
    handler_unwrap(&theirs);
    if (is_profiling_signal(number)) admit(number, false);
    if (theirs.handler != ours.handler) replace(number, ours, theirs);
  }
  signals_unlock(mask);
}
