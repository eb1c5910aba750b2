// Memory for what comes and goes with the program's handles. The arena takes nothing back.
#pragma once
#include "base/base.h"

// A room is scratch space that grows. What it has left behind stays readable.
struct room {
  void *memory;
  size_t size;
};

void *room_grow(struct room *room, size_t size);

// room_for returns at least so many bytes, which begin with the room's old ones; or NULL.
static inline void *room_for(struct room *room, size_t size) {
  return size <= room->size ? room->memory : room_grow(room, size);
}

// A pool has records of one size, up to a limit.
struct pool {
  size_t size, left;
  void *free; // a list, through the first word of each
};

bool pool_refill(struct pool *pool);

// pool_take returns a record with any contents, or NULL.
static inline void *pool_take(struct pool *pool) {
  if (!pool->free && !pool_refill(pool)) return NULL;
  void *record = pool->free;
  pool->free = *(void **)record;
  return record;
}

static inline void pool_give(struct pool *pool, void *record) {
  *(void **)record = pool->free;
  pool->free = record;
}
