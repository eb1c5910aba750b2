#include "base/names.h"

#include "base/arena.h"
#include "base/copy.h"

enum { SLOT_BITS = 14 };
_Static_assert(1 << SLOT_BITS >= 2 * MAX_NAMES, "a search must end at an empty slot");

// Pages are touched only as they fill.
static _Atomic uint16_t slots[1 << SLOT_BITS] BULK;
static struct name names[MAX_NAMES + 1] BULK;
static _Atomic uint32_t count;

static inline size_t first_slot(const char *text, size_t length) {
  uint64_t hash = hash_more(length, name_ending(text, length));
  for (size_t i = 0; i + 8 < length; i += 8) hash = hash_more(hash, *(const loose64 *)(text + i));
  return hash >> (64 - SLOT_BITS);
}

uint32_t names_find(const char *text, size_t length) {
  length = MIN(length, (size_t)MAX_NAME);
  for (size_t at = first_slot(text, length);; at++) {
    uint16_t number = atomic_load_explicit(&slots[at % COUNT(slots)], memory_order_acquire);
    if (!number || name_is(&names[number], text, length)) return number;
  }
}

// Of two threads that add the same name at once, one leaves its copy unused.
static uint32_t add(const char *text, size_t length) {
  uint32_t mine = count;
  char *copy = mine < MAX_NAMES ? arena_alloc(length) : NULL;
  do {
    if (!copy || mine == MAX_NAMES) return 0;
  } while (!atomic_compare_exchange_weak(&count, &mine, mine + 1));
  copy_bytes(copy, text, length);
  names[++mine] = (struct name){copy, length};
  for (size_t at = first_slot(copy, length);; at++) {
    uint16_t other = 0;
    if (atomic_compare_exchange_strong(&slots[at % COUNT(slots)], &other, (uint16_t)mine)) return mine;
    if (name_is(&names[other], copy, length)) return other;
  }
}

uint32_t names_number(const char *text, size_t length) {
  uint32_t number = names_find(text, length);
  return number ? number : add(text, MIN(length, (size_t)MAX_NAME));
}

struct name names_text(uint32_t number) { return names[number]; }
