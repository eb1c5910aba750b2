// The ways in which a program shows an interest in our signal, or sets a handler that may need a wrapper.
#include "core/signals/handlers.h"
#include "core/signals/signals.h"
#include "wrap/wrap.h"

typedef void (*plain_handler)(int);

// It is 0 until the agent has started.
static uint64_t first_signal_bit(void) { return settings.first_signal ? signal_bit(settings.first_signal) : 0; }

static void notice(int number) {
  if (number == settings.first_signal) signals_yield();
}

// SETTING_ACTION makes a call that sets the disposition of a signal.
#define SETTING_ACTION(number, on_stack, call) \
  ({                                           \
    notice(number);                            \
    handlers_prepare(number);                  \
    __auto_type outcome = call;                \
    handlers_wrap(number, on_stack);           \
    outcome;                                   \
  })

// The set may be a bad pointer, for which the program is owed EFAULT and not a crash.
static void notice_set(const void *set) {
  struct memory memory = {.page = NO_PAGE};
  uintptr_t bits = 0;
  if (set && !signals_yielded() && memory_word(&memory, (uintptr_t)set, &bits) && bits & first_signal_bit())
    signals_yield();
}

WRAPPER(int, sigaction, (int number, const struct sigaction *action, struct sigaction *old)) {
  if (action && action->sa_mask.__val[0] & first_signal_bit()) signals_yield();
  bool on_stack = action && action->sa_flags & SA_ONSTACK;
  if (!action) notice(number);
  int result = action ? SETTING_ACTION(number, on_stack, REAL(sigaction)(number, action, old))
                      : REAL(sigaction)(number, NULL, old);
  if (result || !old) return result;
  struct kernel_action told = {(void *)old->sa_handler, (unsigned)old->sa_flags, NULL, old->sa_mask.__val[0]};
  handler_unwrap(&told);
  old->sa_handler = (plain_handler)told.handler;
  old->sa_flags = (int)told.flags;
  old->sa_mask.__val[0] = told.mask;
  return 0;
}

static plain_handler unwrapped(plain_handler handler) {
  struct kernel_action told = {.handler = (void *)handler};
  handler_unwrap(&told);
  return (plain_handler)told.handler;
}

#define SETS_HANDLER(KIND, name)                                                  \
  KIND(plain_handler, name, (int number, plain_handler handler)) {                \
    return unwrapped(SETTING_ACTION(number, false, REAL(name)(number, handler))); \
  }
SETS_HANDLER(WRAPPER, signal)
SETS_HANDLER(SLOT_WRAPPER, bsd_signal)
SETS_HANDLER(SLOT_WRAPPER, ssignal)
SETS_HANDLER(SLOT_WRAPPER, sysv_signal)
SETS_HANDLER(WRAPPER, __sysv_signal)
SETS_HANDLER(SLOT_WRAPPER, sigset)

SLOT_WRAPPER(int, sigignore, (int number)) { return SETTING_ACTION(number, false, REAL(sigignore)(number)); }
SLOT_WRAPPER(int, sighold, (int number)) {
  notice(number);
  return REAL(sighold)(number);
}
SLOT_WRAPPER(int, sigblock, (int mask)) {
  signals_yield();
  return REAL(sigblock)(mask);
}
SLOT_WRAPPER(int, sigsetmask, (int mask)) {
  signals_yield();
  return REAL(sigsetmask)(mask);
}

#define SETS_MASK(name)                                               \
  WRAPPER(int, name, (int how, const sigset_t *set, sigset_t *old)) { \
    altstack_reclaim();                                               \
    notice_set(set);                                                  \
    return REAL(name)(how, set, old);                                 \
  }
SETS_MASK(sigprocmask)
SETS_MASK(pthread_sigmask)
ALSO_SINCE("2.32", pthread_sigmask)

// A mask that was set past all wrappers can have left one of our signals pending.
static long hide_pending(long result, void *set) {
  if (!result && self) *(unsigned long *)set &= ~signal_bit(RESERVED_SIGNAL);
  return result;
}

WRAPPER(int, sigpending, (sigset_t * set)) {
  signals_yield();
  return (int)hide_pending(REAL(sigpending)(set), set);
}
WRAPPER(int, sigwait, (const sigset_t *set, int *number)) {
  notice_set(set);
  return REAL(sigwait)(set, number);
}
WRAPPER(int, sigwaitinfo, (const sigset_t *set, siginfo_t *info)) {
  notice_set(set);
  return REAL(sigwaitinfo)(set, info);
}
WRAPPER(int, sigtimedwait, (const sigset_t *set, siginfo_t *info, const struct timespec *timeout)) {
  notice_set(set);
  return REAL(sigtimedwait)(set, info, timeout);
}
WRAPPER_SINCE("2.7", int, signalfd, (int fd, const sigset_t *set, int flags)) {
  notice_set(set);
  return REAL(signalfd)(fd, set, flags);
}

// gprof installs its handler inside libc.
WRAPPER(void, __monstartup, (unsigned long low, unsigned long high)) {
  SETTING_ACTION(SIGPROF, false, (REAL(__monstartup)(low, high), 0));
}
SLOT_WRAPPER(void, monstartup, (unsigned long low, unsigned long high)) {
  SETTING_ACTION(SIGPROF, false, (REAL(monstartup)(low, high), 0));
}
SLOT_WRAPPER(int, profil, (unsigned short *buffer, size_t size, size_t offset, unsigned scale)) {
  return SETTING_ACTION(SIGPROF, false, REAL(profil)(buffer, size, offset, scale));
}
SLOT_WRAPPER(int, sprofil, (void *regions, int count, void *interval, unsigned flags)) {
  return SETTING_ACTION(SIGPROF, false, REAL(sprofil)(regions, count, interval, flags));
}

long raw_action(int number, const struct kernel_action *action, struct kernel_action *old, long size) {
  if (number == RESERVED_SIGNAL && signals_exchange_reserved(action, old)) return 0;
  long result = SETTING_ACTION(number, action != NULL, SYS(SYS_rt_sigaction, number, action, old, size));
  if (!result && old) handler_unwrap(old);
  return result;
}

// It leaves the reserved signal alone, as libc's function does.
long raw_mask(long how, uintptr_t set, long old, long size) {
  uint64_t bits;
  altstack_reclaim();
  if (!set || how == SIG_UNBLOCK || memory_copy(&bits, set, sizeof bits) != sizeof bits)
    return SYS(SYS_rt_sigprocmask, how, set, old, size);
  notice_set(&bits);
  bits &= ~signal_bit(RESERVED_SIGNAL);
  return SYS(SYS_rt_sigprocmask, how, &bits, old, size);
}

long raw_wait(uintptr_t set, long info, long timeout, long size) {
  uint64_t bits;
  if (memory_copy(&bits, set, sizeof bits) != sizeof bits) return SYS(SYS_rt_sigtimedwait, set, info, timeout, size);
  notice_set(&bits);
  bits &= ~signal_bit(RESERVED_SIGNAL);
  return SYS(SYS_rt_sigtimedwait, &bits, info, timeout, size);
}

long raw_pending(long set, long size) {
  signals_yield();
  return hide_pending(SYS(SYS_rt_sigpending, set, size), size == WORD ? (void *)set : &(unsigned long){0});
}
