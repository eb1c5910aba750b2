// An object in shared memory is named by its file and its place in that. Only the kernel's list of mappings tells
// those, and it is slow to read, so what it says is remembered for a while.
#include "threads/objects.h"

#include "base/clock.h"
#include "base/proc.h"
#include "core/scratch.h"
#include "wrap/wrap.h"

enum {
  KNOWN_MAPPINGS = 64,
  PATIENCE = 2000, // a mapping is remembered for so many times as long as it took to find
};

// Threads write these without a lock. The check fails for one that is half written.
struct known_mapping {
  uintptr_t start, end;
  uint64_t first_name; // of its first byte, or 0 if the memory is private
  nanos until;
  uint64_t check;
};
static volatile struct known_mapping known[KNOWN_MAPPINGS] BULK;
static _Atomic unsigned learned, unmappings;

static uint64_t check_of(const struct known_mapping *m, unsigned generation) {
  uint64_t place = hash_more(hash_more(generation + 1, m->start), m->end);
  return hash_more(hash_more(place, m->first_name), (uint64_t)m->until);
}

static uint64_t name_in(const struct known_mapping *m, uintptr_t address) {
  return m->first_name ? m->first_name + (address - m->start) : address;
}

static bool keep_if_around(const struct mapping *m, void *wanted) {
  struct mapping *found = wanted;
  if (m->end <= found->start) return true;
  if (m->start <= found->start) *found = *m;
  return false;
}

// find takes the address from m->start. Memory that is gone, or cannot be looked up, counts as private.
static void find(struct known_mapping *m) {
  struct mapping found = {.start = m->start, .end = m->start + 1};
  nanos before = clock_now();
  proc_mappings(keep_if_around, &found);
  uint64_t file = hash_more(hash_more(1, found.device), found.inode);
  nanos after = clock_now();
  *m = (struct known_mapping){found.start, found.end, found.shared ? (file + found.offset) | 1 : 0,
                              after + PATIENCE * (after - before), 0};
}

static void find_on_scratch(struct scratch *unused, void *mapping) {
  (void)unused;
  find(mapping);
}

static uint64_t name_of(uintptr_t address, nanos now, bool observer) {
  unsigned generation = unmappings, count = learned;
  for (unsigned i = 0; i < MIN(count, (unsigned)KNOWN_MAPPINGS); i++) {
    if (address < known[i].start || address >= known[i].end) continue;
    struct known_mapping m = known[i];
    if (address - m.start < m.end - m.start && now < m.until && m.check == check_of(&m, generation))
      return name_in(&m, address);
  }
  struct known_mapping m = {.start = address};
  if (observer) find(&m);
  else scratch_call(find_on_scratch, &m);
  m.check = check_of(&m, generation);
  known[learned++ % KNOWN_MAPPINGS] = m;
  return name_in(&m, address);
}

uint64_t object_look_up(uintptr_t address, nanos now) { return name_of(address, now, false); }

uint64_t object_observe(struct object o) { return o.mapped ? name_of(o.word, clock_now(), true) : o.word; }

// The next named semaphore is likely to get the same address.
SLOT_WRAPPER(int, sem_close, (void *semaphore)) {
  int result = REAL(sem_close)(semaphore);
  unmappings++;
  return result;
}
