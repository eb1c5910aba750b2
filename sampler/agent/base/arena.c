#include "base/arena.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "base/copy.h"
#include "base/proc.h"

enum {
  SHARE = 8,                // the agent takes at most this part of `ulimit -v` and of `ulimit -d`
  GROWTH = 8,               // a new chunk is this part of all before, so they are few and mostly used
  LEAST_CHUNK = 512 << 10,  // holds all that a brief process needs
  CACHE_LINE = 64,
};

struct chunk {
  struct chunk *older;
  size_t size;
  _Atomic size_t used;
};

static _Atomic(struct chunk *) newest;
static _Atomic size_t reserved, allocated;
static _Atomic bool locking; // the program has called mlockall

#ifdef HPCIMB_SHARED
extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));
#define IMAGE_START __ehdr_start
#define IMAGE_SIZE ((size_t)(_end - __ehdr_start))
#else // it is a part of the program's
#define IMAGE_START NULL
#define IMAGE_SIZE ((size_t)0)
#endif

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) & -unit; }

static size_t budget(void) {
  uint64_t space = resource_limit(RLIMIT_AS), data = resource_limit(RLIMIT_DATA);
  return MIN(space, data) / SHARE;
}

size_t arena_size(void) { return IMAGE_SIZE + reserved; }

bool arena_can_spare(size_t size) { return IMAGE_SIZE + allocated + size <= budget() / 4 * 3; }

// After mlockall a new mapping is locked, and refused if that passes the limit. One that grows stays as it is.
static long map_unlocked(size_t size) {
  long at = SYS(SYS_mmap, 0, locking ? PAGE : size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
  if (at < 0 || !locking) return at;
  SYS(SYS_munlock, at, PAGE);
  long grown = SYS(SYS_mremap, at, PAGE, size, MREMAP_MAYMOVE);
  if (grown < 0) SYS(SYS_munmap, at, PAGE);
  return grown;
}

// add_chunk makes one whose first `used` bytes are taken.
static struct chunk *add_chunk(size_t used) {
  size_t limit = budget(), left = limit > arena_size() ? limit - arena_size() : 0;
  size_t wanted = MIN(MAX(reserved / GROWTH, (size_t)LEAST_CHUNK), left / 2), size = round_up(MAX(used, wanted), PAGE);
  long at = size <= left ? map_unlocked(size) : -1;
  if (at < 0) return NULL;
  SYS(SYS_madvise, at, size, MADV_NOHUGEPAGE); // most of it is never touched
  reserved += size;
  struct chunk *c = (struct chunk *)at;
  c->size = size;
  c->older = newest;
  c->used = used;
  while (!atomic_compare_exchange_weak(&newest, &c->older, c)) {}
  return c;
}

static void *carve(size_t size, size_t unit) {
  for (struct chunk *c = newest; c; c = c->older)
    for (size_t used = c->used; round_up(used, unit) + size <= c->size;)
      if (atomic_compare_exchange_weak(&c->used, &used, round_up(used, unit) + size))
        return (char *)c + round_up(used, unit);
  struct chunk *c = add_chunk(unit + size);
  return c ? (char *)c + unit : NULL;
}

void *arena_alloc(size_t size) {
  size_t unit = size >= PAGE ? PAGE : CACHE_LINE;
  void *memory = carve(round_up(size, unit), unit);
  if (memory) allocated += round_up(size, unit);
  return memory;
}

void *arena_once(void *_Atomic *where, size_t size) {
  void *first = *where;
  if (first) return first;
  void *mine = arena_alloc(size);
  return atomic_compare_exchange_strong(where, &first, mine) ? mine : first;
}

void arena_clear(void *memory, size_t size) {
  if (SYS(SYS_madvise, memory, size, MADV_DONTNEED)) zero_bytes(memory, size); // locked pages stay
}

void arena_unlock(void) {
  locking = true;
  SYS(SYS_munlock, IMAGE_START, IMAGE_SIZE);
  for (struct chunk *c = newest; c; c = c->older) SYS(SYS_munlock, c, c->size);
}

bool arena_holds(uintptr_t address, uintptr_t *end) {
  struct chunk image = {newest, round_up(IMAGE_SIZE, PAGE), 0};
  bool held = false;
  for (const struct chunk *c = &image; c; c = c->older) {
    uintptr_t start = c == &image ? (uintptr_t)IMAGE_START : (uintptr_t)c;
    if (address - start < c->size) {
      held = true;
      *end = MIN(*end, start + c->size);
    } else if (start > address) {
      *end = MIN(*end, start);
    }
  }
  return held;
}
