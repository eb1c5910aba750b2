// The table of sampled blocks, and of the sites that allocated them.
#pragma once
#include "core/stack.h"

// An estimate of bytes. Each sample adds its weight w, and w (w - size) to the variance.
struct estimate {
  uint64_t bytes;
  unsigned __int128 variance;
};

// Files store them in this order.
enum { HEAP_ALLOCATED, HEAP_AT_PEAK, HEAP_LIVE, HEAP_SUMS };

// A site is one stack in one thread. It is never removed.
struct site {
  struct site *same_bucket, *older;
  uint64_t hash;
  struct estimate sums[HEAP_SUMS];
  struct estimate counted; // what is live, as far as it counts towards the peak
  uint64_t peaks;          // heap_table.peaks when sums[HEAP_AT_PEAK] was last set
  // The observer's own.
  struct estimate written[HEAP_SUMS];
  bool changed;
  uint32_t number; // in the file, or 0

  long tid; // 0 for a thread that the agent does not know
  unsigned depth;
  frame frames[]; // the leaf first
};

struct block {
  struct block *_Atomic next;
  _Atomic uintptr_t address;
  struct site *site;
  uint64_t size, weight;
  uint32_t waiting; // one more than its place among those that do not count in full yet, or 0
};

// Why a process's heap is not sampled. Files store the numbers.
enum heap_refusal { HEAP_ACCEPTED, HEAP_OWN_MALLOC, HEAP_SANITIZER, HEAP_NO_ROOM };

struct heap_table {
  _Alignas(64) struct site *newest;
  uint64_t counted, peaks; // the sum over the sites, and how often it has set a record
  _Atomic uint64_t peak;
  nanos peak_time;
  uint64_t longest_period;
  uint64_t blocks, lost; // samples that are live, and that found no memory
  uint32_t numbered;     // the observer's own: sites in the file,
  uint64_t written_peak; // and the peak there
  bool in_window;
};
extern struct heap_table heap_table;
extern enum heap_refusal heap_refusal;

// What every call of the allocator reads. Nothing writes to it while the heap is sampled.
enum heap_state { HEAP_UNPREPARED, HEAP_ON, HEAP_OFF };
struct heap_constants {
  _Alignas(64) _Atomic enum heap_state state;
  uint64_t large; // a block of this size is always recorded
  uintptr_t mask;
  _Atomic uint8_t *occupied; // a bit for each bucket of blocks; only a sample changes one
};
extern struct heap_constants heap;

// Blocks that are near each other have bits that are, so a program's locality carries over.
static inline uintptr_t table_bucket(uintptr_t address) {
  return ((address >> 4) + (address >> 13) * 0x9e3779b1) & heap.mask;
}

static inline bool table_may_hold(uintptr_t address) {
  uintptr_t bucket = table_bucket(address);
  return atomic_load_explicit(&heap.occupied[bucket / 8], memory_order_relaxed) >> bucket % 8 & 1;
}

// table_lacks takes no lock. If it returns true the block is not there.
bool table_lacks(uintptr_t address);

// table_open makes an empty table, also in the child of a fork, whoever held the lock in the parent.
bool table_open(bool exact);

// The lock is held briefly, and with all signals blocked. All that follows needs it.
void table_lock(void);
void table_unlock(void);

// table_site returns NULL if memory has run out. It may shorten the stack.
struct site *table_site(struct stack *stack, uint64_t hash, long tid);

// table_add records a new block, and table_restore one that table_remove has returned.
void table_add(const struct block *block, nanos now);
void table_restore(const struct block *block, nanos now);
bool table_remove(uintptr_t address, struct block *removed);

// table_refresh brings every site's sums up to date; if `last`, for good.
void table_refresh(nanos now, bool last);
