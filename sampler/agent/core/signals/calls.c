// The ways in which a program shows an interest in our signal, or sets a handler that may need a front.
#include "base/bare.h"
#include "core/limits/mlock.h"
#include "core/limits/seccomp.h"
#include "core/process.h"
#include "core/signals/fronts.h"
#include "core/signals/signals.h"
#include "wrap/wrap.h"

typedef void (*plain_handler)(int);

// It is 0 until the agent has started.
static uint64_t first_signal_bit(void) { return settings.first_signal ? signal_bit(settings.first_signal) : 0; }

static void notice(int number) {
  if (number == settings.first_signal) signals_yield();
}

// DISPOSING makes a call that sets the disposition of a signal.
#define DISPOSING(number, on_stack, call) \
  ({                                      \
    notice(number);                       \
    fronts_prepare(number);               \
    __auto_type outcome = call;           \
    fronts_cover(number, on_stack);       \
    outcome;                              \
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
  int result = action ? DISPOSING(number, on_stack, REAL(sigaction)(number, action, old))
                      : (notice(number), REAL(sigaction)(number, NULL, old));
  if (result || !old) return result;
  struct kernel_action told = {(void *)old->sa_handler, (unsigned)old->sa_flags, NULL, old->sa_mask.__val[0]};
  front_unveil(&told);
  old->sa_handler = (plain_handler)told.handler, old->sa_flags = (int)told.flags, old->sa_mask.__val[0] = told.mask;
  return 0;
}

static plain_handler unveiled(plain_handler handler) {
  struct kernel_action told = {.handler = (void *)handler};
  front_unveil(&told);
  return (plain_handler)told.handler;
}

#define SETS_HANDLER(KIND, name) \
  KIND(plain_handler, name, (int number, plain_handler handler)) { \
    return unveiled(DISPOSING(number, false, REAL(name)(number, handler))); \
  }
SETS_HANDLER(WRAPPER, signal)
SETS_HANDLER(SLOT_WRAPPER, bsd_signal)
SETS_HANDLER(SLOT_WRAPPER, ssignal)
SETS_HANDLER(SLOT_WRAPPER, sysv_signal)
SETS_HANDLER(WRAPPER, __sysv_signal)
SETS_HANDLER(SLOT_WRAPPER, sigset)

SLOT_WRAPPER(int, sigignore, (int number)) { return DISPOSING(number, false, REAL(sigignore)(number)); }
SLOT_WRAPPER(int, sighold, (int number)) { return notice(number), REAL(sighold)(number); }
SLOT_WRAPPER(int, sigblock, (int mask)) { return signals_yield(), REAL(sigblock)(mask); }
SLOT_WRAPPER(int, sigsetmask, (int mask)) { return signals_yield(), REAL(sigsetmask)(mask); }

#define SETS_MASK(name)                                               \
  WRAPPER(int, name, (int how, const sigset_t *set, sigset_t *old)) { \
    altstack_reclaim();                                               \
    return notice_set(set), REAL(name)(how, set, old);                \
  }
SETS_MASK(sigprocmask)
SETS_MASK(pthread_sigmask)
ALSO_SINCE("2.32", pthread_sigmask)

// A mask that was set past all wrappers can have left one of our signals pending.
static long hide_pending(long result, void *set) {
  if (!result && self) *(unsigned long *)set &= ~signal_bit(RESERVED_SIGNAL);
  return result;
}

WRAPPER(int, sigpending, (sigset_t * set)) { return signals_yield(), (int)hide_pending(REAL(sigpending)(set), set); }
WRAPPER(int, sigwait, (const sigset_t *set, int *number)) { return notice_set(set), REAL(sigwait)(set, number); }
WRAPPER(int, sigwaitinfo, (const sigset_t *set, siginfo_t *info)) {
  return notice_set(set), REAL(sigwaitinfo)(set, info);
}
WRAPPER(int, sigtimedwait, (const sigset_t *set, siginfo_t *info, const struct timespec *timeout)) {
  return notice_set(set), REAL(sigtimedwait)(set, info, timeout);
}
WRAPPER_SINCE("2.7", int, signalfd, (int fd, const sigset_t *set, int flags)) {
  return notice_set(set), REAL(signalfd)(fd, set, flags);
}

// gprof installs its handler inside libc.
WRAPPER(void, __monstartup, (unsigned long low, unsigned long high)) {
  DISPOSING(SIGPROF, false, (REAL(__monstartup)(low, high), 0));
}
SLOT_WRAPPER(void, monstartup, (unsigned long low, unsigned long high)) {
  DISPOSING(SIGPROF, false, (REAL(monstartup)(low, high), 0));
}
SLOT_WRAPPER(int, profil, (unsigned short *buffer, size_t size, size_t offset, unsigned scale)) {
  return DISPOSING(SIGPROF, false, REAL(profil)(buffer, size, offset, scale));
}
SLOT_WRAPPER(int, sprofil, (void *regions, int count, void *interval, unsigned flags)) {
  return DISPOSING(SIGPROF, false, REAL(sprofil)(regions, count, interval, flags));
}

static __attribute__((noinline)) long raw_action(int number, const struct kernel_action *action,
                                                 struct kernel_action *old, long size) {
  if (number == RESERVED_SIGNAL && signals_exchange_reserved(action, old)) return 0;
  long result = DISPOSING(number, action != NULL, SYS(SYS_rt_sigaction, number, action, old, size));
  if (!result && old) front_unveil(old);
  return result;
}

// raw_mask is rt_sigprocmask, except that it leaves the reserved signal alone, as libc's does.
static __attribute__((noinline)) long raw_mask(long how, uintptr_t set, long old, long size) {
  uint64_t bits;
  altstack_reclaim();
  if (!set || how == SIG_UNBLOCK || memory_copy(&bits, set, sizeof bits) != sizeof bits)
    return SYS(SYS_rt_sigprocmask, how, set, old, size);
  notice_set(&bits);
  bits &= ~signal_bit(RESERVED_SIGNAL);
  return SYS(SYS_rt_sigprocmask, how, &bits, old, size);
}

static __attribute__((noinline)) long raw_wait(uintptr_t set, long info, long timeout, long size) {
  uint64_t bits;
  if (memory_copy(&bits, set, sizeof bits) != sizeof bits) return SYS(SYS_rt_sigtimedwait, set, info, timeout, size);
  notice_set(&bits);
  bits &= ~signal_bit(RESERVED_SIGNAL);
  return SYS(SYS_rt_sigtimedwait, &bits, info, timeout, size);
}

// Declared with all six arguments, which is how the variadic original receives them.
WRAPPER(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
  switch (settings.pid && self ? number : -1) {
  case SYS_rt_sigaction: return with_errno(raw_action((int)a, (void *)b, (void *)c, d));
  case SYS_rt_sigprocmask: return with_errno(raw_mask((int)a, (uintptr_t)b, c, d));
  case SYS_rt_sigtimedwait: return with_errno(raw_wait((uintptr_t)a, b, c, d));
  case SYS_rt_sigpending:
    return signals_yield(), with_errno(hide_pending(SYS(number, a, b), b == WORD ? (void *)a : &(unsigned long){0}));
  case SYS_signalfd: case SYS_signalfd4: signals_yield(); break;
  case SYS_seccomp: case SYS_prctl: seccomp_notice(number, a, b, c); break;
  case SYS_mlockall: return with_errno(mlock_all((int)a));
  case SYS_sigaltstack: return with_errno(altstack_exchange((void *)a, (void *)b));
  case SYS_exit: case SYS_exit_group: case SYS_execve: case SYS_execveat: case SYS_unshare: case SYS_setns:
    return with_errno(process_call(number, a, b, c, d, e));
  }
  return REAL(syscall)(number, a, b, c, d, e, f);
}
