// Each thread has a timer on its own CPU clock. The kernel looks at such timers on its tick and
// signals the thread as it returns to user code, so no system call is ever interrupted, and all
// threads of a host are sampled at the same instants.
//
// The first signal is SIGURG, unless the user asks for SIGPROF. SIGURG is ignored by default, so a program
// that resets it behind our back comes to no harm. As soon as the program handles, blocks, awaits or
// even asks about the first signal, all timers move to glibc's reserved signal, and the first
// is put back as it was. glibc's own use of the reserved signal is passed on to glibc.
#include "core/signals/signals.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/sync.h"
#include "core/sample.h"
#include "core/scratch.h"
#include "core/signals/handlers.h"

// A timer takes a place in the user's queue of pending signals (`ulimit -i`). The agent has at most this part of them.
enum { QUEUE_SHARE = 4 };

static _Atomic int sampling_signal; // 0 until the agent starts
static _Atomic bool yielded;        // the first signal is the program's again
static bool retired;
static unsigned timer_count;
static struct kernel_action displaced; // what the reserved signal would do without us
static _Atomic bool lock;

uint64_t signals_lock(void) {
  uint64_t mask = block_signals();
  lock_take(&lock);
  return mask;
}

void signals_unlock(uint64_t mask) {
  lock_release(&lock);
  restore_signals(mask);
}

struct kernel_action exchange_action(int number, const struct kernel_action *action) {
  struct kernel_action old = {0};
  SYS(SYS_rt_sigaction, number, action, &old, sizeof old.mask);
  return old;
}

// pass_on treats a signal that is not ours as it would have been treated without us.
static __attribute__((noinline)) void pass_on(int number, siginfo_t *info, void *ucontext) {
  void *handler = number == RESERVED_SIGNAL ? displaced.handler : number == SIGURG ? (void *)SIG_IGN : (void *)SIG_DFL;
  if (handler == (void *)SIG_DFL) {
    exchange_action(number, &(struct kernel_action){.handler = (void *)SIG_DFL});
    SYS(SYS_tgkill, SYS(SYS_getpid), SYS(SYS_gettid), number);
  } else if (handler != (void *)SIG_IGN) {
    ((signal_handler *)handler)(number, info, ucontext);
  }
}

// On the agent's signal stack there is room to unwind, and for a profiling signal of the program's to come on top. Any
// other was installed past the wrappers and may be small, so the work moves off it; then nothing
// must interrupt, or the kernel would put the next frame over this one.
static void on_signal(int number, siginfo_t *info, void *ucontext) {
  struct thread *t = self;
  bool in_place = t && altstack_holds(&t->altstack, (uintptr_t)ucontext) &&
                  !altstack_holds(&t->altstack, stack_pointer_of_signal(ucontext));
  if (profiling_admitted && !in_place) block_signals();
  bool from_timer = info->si_code == SI_TIMER && info->si_value.sival_ptr == &sampling_signal;
  bool from_source = number == RESERVED_SIGNAL && (info->si_code == POLL_IN || info->si_code == POLL_HUP);
  if (!from_timer && !from_source) return pass_on(number, info, ucontext);
  if (!t) t = thread_adopted();
  if (!t) return;
  struct interruption interruption = {t, info, ucontext};
  struct scratch *scratch = scratch_borrow();
  if (!scratch) {
    count_loss(LOSS_RING_FULL);
  } else if (in_place) {
    sample_take(scratch, &interruption);
    scratch_return(scratch);
  } else {
    scratch_run(scratch, sample_take, &interruption);
  }
}

bool is_sample_handler(const void *handler) { return handler == (void *)on_signal; }

// Nothing interrupts the handler, so nothing can jump out of it or cancel its thread.
static void install(int number) {
  unsigned long flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | ACTION_HAS_RESTORER;
  exchange_action(number, &(struct kernel_action){(void *)on_signal, flags, return_from_signal, ~profiling_admitted});
}

static bool is_ours(int number) { return exchange_action(number, NULL).handler == (void *)on_signal; }

static void claim_reserved(void) {
  struct kernel_action current = exchange_action(RESERVED_SIGNAL, NULL);
  if (current.handler == (void *)on_signal) return;
  displaced = current;
  install(RESERVED_SIGNAL);
}

// Setting a signal to be ignored discards those that are on their way.
static void release_first(void) {
  if (!is_ours(settings.first_signal)) return;
  exchange_action(settings.first_signal, &(struct kernel_action){.handler = (void *)SIG_IGN});
  exchange_action(settings.first_signal, &(struct kernel_action){.handler = (void *)SIG_DFL});
}

void signals_renew_action(void) {
  if (is_ours(sampling_signal)) install(sampling_signal);
}

static void create_timer(struct thread *t) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                           .sigev_signo = sampling_signal,
                           .sigev_value.sival_ptr = (void *)&sampling_signal};
  event._sigev_un._tid = (pid_t)t->tid;
  struct itimerspec every_tick = {{0, MICROSECOND}, {0, MICROSECOND}};
  bool allowed = timer_count < resource_limit(RLIMIT_SIGPENDING) / QUEUE_SHARE;
  if (!allowed || SYS(SYS_timer_create, clock_of_thread(t->tid), &event, &t->timer) < 0) {
    t->timer = -1;
    count_loss(LOSS_THREAD);
  } else {
    timer_count++;
    SYS(SYS_timer_settime, t->timer, 0, &every_tick);
  }
}

static bool delete_timer(struct thread *t) {
  if (t->timer < 0) return false;
  SYS(SYS_timer_delete, t->timer);
  t->timer = -1;
  timer_count--;
  return true;
}

void timer_start(struct thread *t) {
  uint64_t mask = block_signals();
  if (t->routine && mask & signal_bit(settings.first_signal)) signals_yield(); // it was born so
  lock_take(&lock);
  if (sampling_signal == RESERVED_SIGNAL) claim_reserved();
  if (!retired) create_timer(t);
  signals_unlock(mask & ~signal_bit(RESERVED_SIGNAL));
}

void timer_start_for(struct thread *t) {
  uint64_t mask = signals_lock();
  if (sampling_signal == RESERVED_SIGNAL) claim_reserved();
  if (!retired) create_timer(t);
  signals_unlock(mask);
}

bool signals_reach(uint64_t blocked) {
  return sampling_signal && !(blocked & signal_bit(sampling_signal)) &&
         (sampling_signal == RESERVED_SIGNAL || is_ours(sampling_signal));
}

void timer_stop(struct thread *t) {
  uint64_t mask = signals_lock();
  delete_timer(t);
  signals_unlock(mask);
}

void timers_retire(void) {
  uint64_t mask = signals_lock();
  retired = true;
  for (struct thread *t = first_thread; t; t = t->next) delete_timer(t);
  signals_unlock(mask);
}

bool signals_yielded(void) { return yielded; }

void signals_yield(void) {
  if (yielded || !sampling_signal || SYS(SYS_getpid) != settings.pid) return;
  uint64_t mask = signals_lock();
  if (sampling_signal == settings.first_signal) {
    claim_reserved();
    sampling_signal = RESERVED_SIGNAL;
    for (struct thread *t = first_thread; t; t = t->next)
      if (delete_timer(t)) create_timer(t);
    release_first();
  }
  yielded = true;
  signals_unlock(mask);
}

void signals_start(void) {
  uint64_t mask = 0;
  SYS(SYS_rt_sigprocmask, SIG_BLOCK, 0, &mask, sizeof mask);
  // Perf sources need a signal that is queued, or two that came together would count as one.
  if (!settings.source_count && !(mask & signal_bit(settings.first_signal)) &&
      exchange_action(settings.first_signal, NULL).handler == (void *)SIG_DFL) {
    install(settings.first_signal);
    sampling_signal = settings.first_signal;
  } else {
    claim_reserved();
    sampling_signal = RESERVED_SIGNAL;
    yielded = true;
  }
}

uint64_t signals_hold(void) {
  uint64_t bit = signal_bit(sampling_signal), old = 0;
  SYS(SYS_rt_sigprocmask, SIG_BLOCK, &bit, &old, sizeof bit);
  return bit & ~old;
}

void signals_release(uint64_t held) { SYS(SYS_rt_sigprocmask, SIG_UNBLOCK, &held, 0, sizeof held); }

// Another thread may have been half-way through a change when the process was copied.
void signals_restart(void) {
  lock_release(&lock);
  timer_count = 0;
  if (sampling_signal == RESERVED_SIGNAL) {
    release_first();
    yielded = true;
  }
}

void signals_after_thread(void) {
  if (sampling_signal != RESERVED_SIGNAL || is_ours(RESERVED_SIGNAL)) return;
  uint64_t mask = signals_lock();
  claim_reserved();
  signals_unlock(mask);
}

void signals_review(void) {
  if (sampling_signal == settings.first_signal && !is_ours(settings.first_signal)) signals_yield();
  signals_after_thread();
  handlers_wrap_all();
}

bool signals_exchange_reserved(const struct kernel_action *action, struct kernel_action *old) {
  signals_yield();
  if (!agent_active()) return false;
  uint64_t mask = signals_lock();
  struct kernel_action before = displaced;
  if (action) memory_copy(&displaced, (uintptr_t)action, sizeof displaced);
  if (old) *old = before;
  signals_unlock(mask);
  return true;
}
