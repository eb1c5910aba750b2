// The C library's syscall() goes past all other wrappers, so this one hands each call to the part that it concerns.
#include "core/feature.h"
#include "core/limits/mlock.h"
#include "core/limits/seccomp.h"
#include "core/process.h"
#include "core/signals/signals.h"
#include "wrap/wrap.h"

// Declared with all six arguments, which is how the variadic original receives them.
WRAPPER(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
  switch (settings.pid && self ? number : -1) {
  case SYS_futex:
    FEATURES_WITH(futex) return feature->futex(REAL(syscall), THIS_CALLER, (const long[]){a, b, c, d, e, f});
    break;
  case SYS_rt_sigaction: return with_errno(raw_action((int)a, (void *)b, (void *)c, d));
  case SYS_rt_sigprocmask: return with_errno(raw_mask((int)a, (uintptr_t)b, c, d));
  case SYS_rt_sigtimedwait: return with_errno(raw_wait((uintptr_t)a, b, c, d));
  case SYS_rt_sigpending: return with_errno(raw_pending(a, b));
  case SYS_signalfd: case SYS_signalfd4: signals_yield(); break;
  case SYS_seccomp: case SYS_prctl: seccomp_notice(number, a, b, c); break;
  case SYS_mlockall: return with_errno(mlock_all((int)a));
  case SYS_sigaltstack: return with_errno(altstack_exchange((void *)a, (void *)b));
  case SYS_exit: case SYS_exit_group: case SYS_execve: case SYS_execveat: case SYS_unshare: case SYS_setns:
    return with_errno(process_call(number, a, b, c, d, e));
  }
  return REAL(syscall)(number, a, b, c, d, e, f);
}
