// The stand-ins for C's allocator, through which Fortran's allocate goes too. Where the heap is
// not sampled they end in a tail call, so that a sanitizer sees its true caller.
#include "heap_sample.h"

#ifdef HPCIMB_HEAP
#include "bare.h"
#include "wrap.h"

// Before glibc 2.34 dlsym itself allocates, while the allocator is being looked for. That comes
// from here, and is never freed.
static _Alignas(16) char early[8 << 10];
static _Atomic size_t early_used;

static bool is_early(const void *block) { return (uintptr_t)block - (uintptr_t)early < sizeof early; }

static void *early_block(size_t size) {
  size_t room = (MIN(size, sizeof early) + 16) & -(size_t)16, at = atomic_fetch_add(&early_used, room);
  return at + room <= sizeof early ? early + at : (errno = ENOMEM, NULL);
}

#define NEXT(name) ((__typeof__(&wrapper_##name))original_##name.address)

WRAPPER(void *, malloc, (size_t size)) {
  if (heap_on()) return COUNTED(NEXT(malloc)(size), size);
  return NEXT(malloc) ? NEXT(malloc)(size) : early_block(size);
}

WRAPPER(void *, calloc, (size_t count, size_t size)) {
  if (heap_on()) return COUNTED(NEXT(calloc)(count, size), count * size);
  return NEXT(calloc) ? NEXT(calloc)(count, size) : early_block(__builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size);
}

WRAPPER(void, free, (void *block)) {
  if (!block || is_early(block)) return;
  heap_forget(block);
  if (NEXT(free)) NEXT(free)(block); // else it is one of the few that another malloc gave out before the agent's start
}

static void *move_early(void *old, size_t size) {
  void *block = wrapper_malloc(size);
  if (block && old) copy_bytes(block, old, MIN(size, (size_t)(early + sizeof early - (char *)old)));
  return block;
}

// Resizing frees one block and allocates another. If it fails the old one stays, unless no bytes were asked for.
#define RESIZED(call, old, size)                                                   \
  ({                                                                               \
    struct block removed;                                                          \
    bool held = book_may_hold((uintptr_t)(old)) && heap_remove(old, &removed);     \
    void *block = COUNTED(call, size);                                             \
    if (held && !block && (size)) heap_restore(&removed);                          \
    block;                                                                         \
  })

WRAPPER(void *, realloc, (void *old, size_t size)) {
  bool on = heap_on();
  if (is_early(old) || !NEXT(realloc)) return move_early(old, size);
  if (!on) return NEXT(realloc)(old, size);
  return RESIZED(NEXT(realloc)(old, size), old, size);
}

WRAPPER(void *, reallocarray, (void *old, size_t count, size_t size)) {
  size_t bytes;
  if (!heap_on() || __builtin_mul_overflow(count, size, &bytes)) return REAL(reallocarray)(old, count, size);
  return RESIZED(REAL(reallocarray)(old, count, size), old, bytes);
}

WRAPPER(int, posix_memalign, (void **block, size_t alignment, size_t size)) {
  if (!heap_on()) return REAL(posix_memalign)(block, alignment, size);
  int error;
  (void)COUNTED((error = REAL(posix_memalign)(block, alignment, size)) ? NULL : *block, size);
  return error;
}

#define ALLOCATOR(name, parameters, arguments) \
  WRAPPER(void *, name, parameters) { return heap_on() ? COUNTED(REAL(name) arguments, size) : REAL(name) arguments; }
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size))
ALLOCATOR(valloc, (size_t size), (size))
ALLOCATOR(pvalloc, (size_t size), (size))

bool heap_find_allocator(void) {
  static THREAD_LOCAL volatile bool looking;
  if (looking || NEXT(malloc)) return !looking;
  looking = true;
  (void)REAL(free), (void)REAL(realloc), (void)REAL(calloc), (void)REAL(reallocarray), (void)REAL(posix_memalign);
  (void)REAL(aligned_alloc), (void)REAL(memalign), (void)REAL(valloc), (void)REAL(pvalloc), (void)REAL(malloc);
  looking = false;
  return true;
}
#endif
