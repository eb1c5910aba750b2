// Paths are shared by the threads, so that a region can take its own along to another, and a team can inherit one.
#include "base/arena.h"
#include "base/names.h"
#include "regions/table.h"

enum {
  MAX_REGION_NAMES = MAX_NAMES / 2, // values need some too
  MAX_NESTING = 32,                 // regions that overlap in a chain would nest without end
  SLOT_BITS = 15,
  SLOTS = 1 << SLOT_BITS,
};

struct path paths[MAX_PATHS] BULK;
_Atomic uint32_t path_count = OTHER_PATH + 1;

// Each slot is 0, or holds a parent, a name and their path. At most half are taken.
static void *_Atomic table;
static _Atomic uint32_t slots_taken, names_taken;

uint32_t named_number(const char *name, size_t length) {
  uint32_t number = names_find(name, length);
  if (number || names_taken >= MAX_REGION_NAMES) return number;
  names_taken++;
  return names_number(name, length);
}

static uint32_t new_path(uint32_t parent, uint32_t name) {
  for (uint32_t above = parent; above; above = paths[above].parent)
    if (paths[above].name == name) return above;
  if (paths[parent].depth == MAX_NESTING) return path_of(0, name);
  uint32_t number = path_count;
  do {
    if (number == MAX_PATHS) return OTHER_PATH;
  } while (!atomic_compare_exchange_weak(&path_count, &number, number + 1));
  paths[number] = (struct path){(uint16_t)parent, (uint16_t)name, (uint16_t)(paths[parent].depth + 1)};
  return number;
}

uint32_t path_of(uint32_t parent, uint32_t name) {
  _Atomic uint64_t *slots = arena_once(&table, SLOTS * sizeof *slots);
  if (!name || !slots) return OTHER_PATH;
  uint32_t key = parent << 16 | name, path = 0;
  for (size_t at = hash_slot(key, SLOT_BITS);; at++) {
    _Atomic uint64_t *slot = &slots[at % SLOTS];
    uint64_t held = atomic_load_explicit(slot, memory_order_acquire);
    if (!held) {
      if (slots_taken >= SLOTS / 2) return OTHER_PATH;
      if (!path) path = new_path(parent, name);
      if (atomic_compare_exchange_strong(slot, &held, (uint64_t)key << 32 | path)) {
        atomic_fetch_add(&slots_taken, 1);
        return path;
      }
    }
    if (held >> 32 == key) return (uint32_t)held;
  }
}
