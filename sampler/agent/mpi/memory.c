#include "mpi/memory.h"

#include "base/arena.h"
#include "base/copy.h"

enum { REFILL_SIZE = 4 * PAGE };

void *room_grow(struct room *room, size_t size) {
  size = MAX(MAX(size, 2 * room->size), (size_t)PAGE);
  void *memory = arena_can_spare(size) ? arena_alloc(size) : NULL;
  if (!memory) return NULL;
  copy_bytes(memory, room->memory, room->size);
  *room = (struct room){memory, size};
  return memory;
}

bool pool_refill(struct pool *pool) {
  size_t count = MIN(REFILL_SIZE / pool->size, pool->left);
  char *records = count && arena_can_spare(REFILL_SIZE) ? arena_alloc(REFILL_SIZE) : NULL;
  if (!records) {
    pool->left = 0;
    return false;
  }
  pool->left -= count;
  while (count--) pool_give(pool, records + count * pool->size);
  return true;
}
