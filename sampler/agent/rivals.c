// A process-wide CPU timer of the program's (setitimer, gprof) fires on the same tick as ours, and
// the kernel delivers our signal first. If our handler blocked the program's signal, the kernel
// would hand that to another thread, and cut its sleep short. So our handler starts with it
// unblocked, and the program's handler gets a front, which puts the signal off until ours is done.
#include "rivals.h"

#include "bare.h"
#include "signals.h"

static const int rivals[] = {SIGPROF, SIGVTALRM};
static struct kernel_action theirs[COUNT(rivals)];
_Atomic uint64_t rivals_admitted;

static void front(int number, siginfo_t *info, void *ucontext) {
  unsigned long *mask = ((ucontext_t *)ucontext)->uc_sigmask.__val;
  uint64_t unblockable = signal_bit(SIGKILL) | signal_bit(SIGSTOP);
  // libc never lets a program block its reserved signals, so only our handler has such a mask.
  if ((*mask | unblockable | signal_bit(SIGPROF) | signal_bit(SIGVTALRM)) == UINT64_MAX) {
    *mask |= signal_bit(number);
    SYS(SYS_rt_tgsigqueueinfo, SYS(SYS_getpid), SYS(SYS_gettid), number, info);
  } else {
    ((signal_handler *)theirs[number != rivals[0]].handler)(number, info, ucontext);
  }
}

bool is_rival(int number) { return number == SIGPROF || number == SIGVTALRM; }

void rivals_uncover(void) {
  if (!rivals_admitted || !agent_active()) return;
  uint64_t mask = signals_lock();
  rivals_admitted = 0;
  signals_renew_action();
  for (size_t i = 0; i < COUNT(rivals); i++)
    if (exchange_action(rivals[i], NULL).handler == (void *)front) exchange_action(rivals[i], &theirs[i]);
  signals_unlock(mask);
}

void rivals_cover(void) {
  if (altstack_is_tight() || !agent_active()) return; // a tight stack has no room for two frames
  uint64_t mask = signals_lock(), admitted = 0;
  for (size_t i = 0; i < COUNT(rivals); i++) {
    struct kernel_action action = exchange_action(rivals[i], NULL);
    if (action.handler == (void *)SIG_DFL || action.handler == (void *)SIG_IGN || action.flags & SA_RESETHAND) continue;
    admitted |= signal_bit(rivals[i]);
    if (action.handler == (void *)front) continue;
    theirs[i] = action;
    action.handler = (void *)front, action.flags |= SA_SIGINFO;
    exchange_action(rivals[i], &action);
  }
  if (atomic_exchange(&rivals_admitted, admitted) != admitted) signals_renew_action();
  signals_unlock(mask);
}
