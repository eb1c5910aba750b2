// Which locks a thread of this process waits for. A lock's own word cannot tell: it stays marked after the last waiter
// has got it.
#pragma once
#include "base/base.h"

enum { WAITERS_BITS = 8, WAITER_COUNT_BITS = 16 };

// Each word is the sum of the keys of its waiters.
extern struct waiters {
  _Alignas(64) _Atomic uint64_t sum;
} waiters[1 << WAITERS_BITS];
extern _Atomic bool some_have_waited; // spares most processes the pages of that table

static inline _Atomic uint64_t *waiters_sum(const void *lock) {
  return &waiters[hash_slot((uintptr_t)lock, WAITERS_BITS)].sum;
}
static inline uint64_t waiter_key(const void *lock) { return (uintptr_t)lock << WAITER_COUNT_BITS | 1; }

static inline void waiters_add(const void *lock) {
  if (!atomic_load_explicit(&some_have_waited, memory_order_relaxed)) some_have_waited = true;
  *waiters_sum(lock) += waiter_key(lock);
}
static inline void waiters_remove(const void *lock) { *waiters_sum(lock) -= waiter_key(lock); }

// has_waiters errs only towards yes, if several wait for locks that share a word.
static inline bool has_waiters(const void *lock) {
  if (!atomic_load_explicit(&some_have_waited, memory_order_relaxed)) return false;
  uint64_t sum = atomic_load_explicit(waiters_sum(lock), memory_order_relaxed);
  uint64_t count = sum % (1 << WAITER_COUNT_BITS);
  return count > 1 || sum == waiter_key(lock);
}
