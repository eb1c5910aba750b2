// Reading memory that may not be there.
#pragma once
#include "base/base.h"

// A view of the process's memory for the length of one unwinding. The handler asks the kernel
// whether a page is readable and then reads it in place. The observer looks at stacks that can
// vanish at any time, so it has the kernel copy each page.
struct memory {
  uintptr_t page;      // the address of the last page used, or NO_PAGE
  const uint8_t *data; // where its contents are
  uint8_t *copy;       // room for one page, or NULL to read in place
  unsigned effort;     // spent off the common path, in rough microseconds
};
#define NO_PAGE ((uintptr_t)1)

// A handler that outlasted the kernel's tick would be called again at once, and the program would
// stand still. So an unwinding gives up after this much effort. The observer holds up no one.
enum { HANDLER_EFFORT = 2000, OBSERVER_EFFORT = 10000 };
enum { EFFORT_IN_PLACE = 1, EFFORT_FEW_COPIES = 5, EFFORT_MANY_COPIES = 25 };

static inline bool memory_exhausted(const struct memory *memory) {
  return memory->effort > (memory->copy ? OBSERVER_EFFORT : HANDLER_EFFORT);
}

bool memory_load_page(struct memory *memory, uintptr_t page);

// memory_word reads an aligned word.
static inline __attribute__((no_sanitize_address)) bool memory_word(struct memory *memory, uintptr_t address,
                                                                    uintptr_t *word) {
  uintptr_t page = address & -(uintptr_t)PAGE;
  if (address % WORD || (page != memory->page && !memory_load_page(memory, page))) return false;
  *word = *(const uintptr_t *)(memory->data + (address - page));
  return true;
}

// memory_copy copies up to size bytes, stopping at an unreadable page, and returns their number.
size_t memory_copy(void *to, uintptr_t from, size_t size);
