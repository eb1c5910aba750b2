// All the memory that the agent takes beyond its own image. It is reserved as it is needed and never
// unmapped, so a stale pointer is safe to read. It stays within a small share of the program's limits
// on memory, and outside its limit on locked memory.
#pragma once
#include "base/base.h"

// arena_alloc returns zeroed memory, or NULL. A page or more is whole pages, and less is whole cache
// lines. It takes no lock, so the handler may call it.
void *arena_alloc(size_t size);

// arena_once returns the memory that `where` points to, which the first caller allocates.
void *arena_once(void *_Atomic *where, size_t size);

// arena_clear zeroes an allocation of a page or more, and gives its pages back.
void arena_clear(void *memory, size_t size);

// arena_can_spare reports whether an allocation would leave enough to measure the threads that have theirs.
bool arena_can_spare(size_t size);

// arena_size returns the bytes of address space that the agent holds.
size_t arena_size(void);

// arena_unlock undoes mlockall for the agent's memory, present and future.
void arena_unlock(void);

// arena_holds reports whether an address is the agent's, and lowers *end to where that may change.
bool arena_holds(uintptr_t address, uintptr_t *end);
