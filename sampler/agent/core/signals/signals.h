// Timers, and the signal that they send.
#pragma once
#include "core/threads.h"

// glibc refuses to let a program block, await or handle these two.
enum { FIRST_LIBC_SIGNAL = 32, RESERVED_SIGNAL = 33 };

static inline uint64_t signal_bit(int number) { return (uint64_t)1 << (number - 1); }

struct kernel_action exchange_action(int number, const struct kernel_action *action);

bool is_sample_handler(const void *handler);

void signals_start(void);

// signals_restart is for the child of a fork.
void signals_restart(void);

// signals_hold puts off this thread's samples until signals_release.
uint64_t signals_hold(void);
void signals_release(uint64_t held);

// signals_renew_action follows a change of profiling_admitted. The caller holds the lock.
void signals_renew_action(void);

// signals_after_thread takes the reserved signal back: glibc claims it when the first thread is made.
void signals_after_thread(void);

// signals_review catches what went past the wrappers. The observer calls it now and then.
void signals_review(void);

// signals_yield leaves the first signal to the program, for good, and samples with the reserved signal.
void signals_yield(void);
bool signals_yielded(void);

// signals_lock blocks all signals and excludes all other users of timers and dispositions.
uint64_t signals_lock(void);
void signals_unlock(uint64_t mask);

void timer_start(struct thread *t);
void timer_stop(struct thread *t);

// timers_retire stops sampling in all threads, for good.
void timers_retire(void);

// signals_exchange_reserved gives the program, which must be making raw system calls, its own
// disposition for the reserved signal. It returns false if the agent is not using that signal.
bool signals_exchange_reserved(const struct kernel_action *action, struct kernel_action *old);

// These are rt_sigaction, rt_sigprocmask, rt_sigtimedwait and rt_sigpending as the program should see them. They return
// a negated error number.
long raw_action(int number, const struct kernel_action *action, struct kernel_action *old, long size);
long raw_mask(long how, uintptr_t set, long old, long size);
long raw_wait(uintptr_t set, long info, long timeout, long size);
long raw_pending(long set, long size);

// signals_reach reports whether samples would reach a thread that blocks some signals.
bool signals_reach(uint64_t blocked);

// timer_start_for starts the timer of another thread than the caller.
void timer_start_for(struct thread *t);
