// The ways in which a program shows an interest in our signal or in its signal stack.
#include "bare.h"
#include "process.h"
#include "rivals.h"
#include "signals.h"
#include "wrap.h"

typedef void (*plain_handler)(int);

static void notice(int number) {
  if (number == FIRST_SIGNAL) signals_yield();
}

// DISPOSING makes a call that sets or reads the disposition of a signal.
#define DISPOSING(number, call)             \
  ({                                        \
    notice(number);                         \
    if (is_rival(number)) rivals_uncover(); \
    __auto_type outcome = call;             \
    if (is_rival(number)) rivals_cover();   \
    outcome;                                \
  })

// The set may be a bad pointer, for which the program is owed EFAULT and not a crash.
static void notice_set(const void *set) {
  struct memory memory = {.page = NO_PAGE};
  uintptr_t bits = 0;
  if (set && !signals_yielded() && memory_word(&memory, (uintptr_t)set, &bits) && bits & signal_bit(FIRST_SIGNAL)) signals_yield();
}

WRAPPER(int, sigaction, (int number, const struct sigaction *action, struct sigaction *old)) {
  struct sigaction shielded;
  if (action) notice_set(&action->sa_mask);
  if (action && action->sa_flags & SA_ONSTACK && altstack_is_tight()) {
    shielded = *action;
    shielded.sa_mask.__val[0] |= signal_bit(RESERVED_SIGNAL);
    action = &shielded;
  }
  int result = DISPOSING(number, REAL(sigaction)(number, action, old));
  if (!result && old && altstack_is_tight()) old->sa_mask.__val[0] &= ~signal_bit(RESERVED_SIGNAL);
  return result;
}

#define SETS_HANDLER(name) \
  WRAPPER(plain_handler, name, (int number, plain_handler handler)) { return DISPOSING(number, REAL(name)(number, handler)); }
SETS_HANDLER(signal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(ssignal)
SETS_HANDLER(sysv_signal)
SETS_HANDLER(__sysv_signal)
SETS_HANDLER(sigset)

WRAPPER(int, sigignore, (int number)) { return DISPOSING(number, REAL(sigignore)(number)); }
WRAPPER(int, sighold, (int number)) { return notice(number), REAL(sighold)(number); }
WRAPPER(int, sigblock, (int mask)) { return signals_yield(), REAL(sigblock)(mask); }
WRAPPER(int, sigsetmask, (int mask)) { return signals_yield(), REAL(sigsetmask)(mask); }

#define SETS_MASK(name) \
  WRAPPER(int, name, (int how, const sigset_t *set, sigset_t *old)) { return notice_set(set), REAL(name)(how, set, old); }
SETS_MASK(sigprocmask)
SETS_MASK(pthread_sigmask)

// A mask that was set past all wrappers can have left one of our signals pending.
static long hide_pending(long result, void *set) {
  if (!result && self) *(unsigned long *)set &= ~signal_bit(RESERVED_SIGNAL);
  return result;
}

WRAPPER(int, sigpending, (sigset_t * set)) { return signals_yield(), (int)hide_pending(REAL(sigpending)(set), set); }
WRAPPER(int, sigwait, (const sigset_t *set, int *number)) { return notice_set(set), REAL(sigwait)(set, number); }
WRAPPER(int, sigwaitinfo, (const sigset_t *set, siginfo_t *info)) { return notice_set(set), REAL(sigwaitinfo)(set, info); }
WRAPPER(int, sigtimedwait, (const sigset_t *set, siginfo_t *info, const struct timespec *timeout)) {
  return notice_set(set), REAL(sigtimedwait)(set, info, timeout);
}
WRAPPER(int, signalfd, (int fd, const sigset_t *set, int flags)) { return notice_set(set), REAL(signalfd)(fd, set, flags); }

// gprof installs its handler inside libc.
WRAPPER(void, __monstartup, (unsigned long low, unsigned long high)) { DISPOSING(SIGPROF, (REAL(__monstartup)(low, high), 0)); }
WRAPPER(void, monstartup, (unsigned long low, unsigned long high)) { DISPOSING(SIGPROF, (REAL(monstartup)(low, high), 0)); }
WRAPPER(int, profil, (unsigned short *buffer, size_t size, size_t offset, unsigned scale)) {
  return DISPOSING(SIGPROF, REAL(profil)(buffer, size, offset, scale));
}
WRAPPER(int, sprofil, (void *regions, int count, void *interval, unsigned flags)) {
  return DISPOSING(SIGPROF, REAL(sprofil)(regions, count, interval, flags));
}

WRAPPER(int, sigaltstack, (const stack_t *stack, stack_t *old)) {
  return self ? (int)with_errno(altstack_exchange(stack, old)) : REAL(sigaltstack)(stack, old);
}

// raw_mask is rt_sigprocmask, except that it leaves the reserved signal alone, as libc's does.
static __attribute__((noinline)) long raw_mask(long how, uintptr_t set, long old, long size) {
  uint64_t bits;
  if (!set || how == SIG_UNBLOCK || memory_copy(&bits, set, sizeof bits) != sizeof bits) return SYS(SYS_rt_sigprocmask, how, set, old, size);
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
  switch (self ? number : -1) {
  case SYS_rt_sigaction:
    if ((int)a == RESERVED_SIGNAL && signals_exchange_reserved((void *)b, (void *)c)) return 0;
    return with_errno(DISPOSING((int)a, SYS(number, a, b, c, d)));
  case SYS_rt_sigprocmask: return with_errno(raw_mask((int)a, (uintptr_t)b, c, d));
  case SYS_rt_sigtimedwait: return with_errno(raw_wait((uintptr_t)a, b, c, d));
  case SYS_rt_sigpending: return signals_yield(), with_errno(hide_pending(SYS(number, a, b), b == WORD ? (void *)a : &(unsigned long){0}));
  case SYS_signalfd: case SYS_signalfd4: signals_yield(); break;
  case SYS_sigaltstack: return with_errno(altstack_exchange((void *)a, (void *)b));
  case SYS_exit: case SYS_exit_group: case SYS_execve: case SYS_execveat: case SYS_unshare: case SYS_setns:
    return with_errno(process_call(number, a, b, c, d, e));
  }
  return REAL(syscall)(number, a, b, c, d, e, f);
}
