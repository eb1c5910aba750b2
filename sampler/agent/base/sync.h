// Waiting, locking and blocking signals, without libc.
#pragma once
#include "base/base.h"

void futex_wait(const void *word, uint32_t expected, nanos timeout);
void futex_wake(const void *word);

void sleep_briefly(void);

// A lock is held briefly, and with all signals blocked. The child of a fork may release its parent's.
void lock_take(_Atomic bool *lock);
static inline void lock_release(_Atomic bool *lock) { atomic_store_explicit(lock, false, memory_order_release); }

// block_signals blocks them all in this thread, libc's own included, and returns the old mask.
uint64_t block_signals(void);
void restore_signals(uint64_t mask);
