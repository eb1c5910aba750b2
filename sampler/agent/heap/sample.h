// What the stand-ins for the allocator do around each call.
#pragma once
#include "heap/table.h"

struct heap_thread {
  int64_t countdown; // bytes until the next sample
  uintptr_t last;    // the block that was counted last
  uint64_t period;   // the mean of the countdown when it was drawn; 0 at first
  uint64_t random;
  bool ignoring;
};
extern THREAD_LOCAL struct heap_thread heap_thread;

// The program has operators new and delete of its own. Its calls of them cannot be seen, so only what they allocate
// counts.
extern bool heap_own_operators;

// heap_prepare opens the table as soon as libc is ready: libraries allocate before the agent's
// constructor runs. It returns whether the heap is sampled.
bool heap_prepare(void);

void heap_sample(void *address, size_t size);
bool heap_remove(void *address, struct block *removed);
void heap_restore(const struct block *removed);

static inline bool heap_on(void) {
  enum heap_state state = atomic_load_explicit(&heap.state, memory_order_acquire);
  return __builtin_expect(state == HEAP_ON, 1) || (state == HEAP_UNPREPARED && heap_prepare());
}

// One function of an allocator may call another, as operator new calls malloc, and may put a header
// before the block. The innermost call counts. No flag is held meanwhile, for an exception would leave it set.
static inline void *heap_count(void *address, size_t size) {
  struct heap_thread *t = &heap_thread;
  if (!address || (uintptr_t)address - t->last < PAGE) return address;
  t->last = (uintptr_t)address;
  if (__builtin_expect(size < heap.large, 1)) {
    t->countdown -= (int64_t)size;
    if (__builtin_expect(t->countdown >= 0, 1)) return address;
  }
  heap_sample(address, size);
  return address;
}

// COUNTED makes a call that returns a new block.
#define COUNTED(call, size) (heap_thread.last = 0, heap_count(call, size))

// heap_forget precedes the freeing of a block, after which another thread may get its address.
static inline void heap_forget(void *address) {
  if (heap.state == HEAP_ON && __builtin_expect(table_may_hold((uintptr_t)address), 0)) heap_remove(address, NULL);
}
