// The stand-ins for C's allocator, through which Fortran's allocate goes too. Where the heap is
// not sampled they end in a tail call, so that a sanitizer sees its true caller.
#include "heap/sample.h"

#ifdef HPCIMB_HEAP
#include "wrap/wrap.h"

#define ALLOCATOR(version, name, parameters, arguments, bytes)                      \
  WRAPPER_SINCE(version, void *, name, parameters) {                                \
    return heap_on() ? COUNTED(REAL(name) arguments, bytes) : REAL(name) arguments; \
  }
ALLOCATOR("2.2.5", malloc, (size_t size), (size), size)
ALLOCATOR("2.2.5", calloc, (size_t count, size_t size), (count, size), count * size)
ALLOCATOR("2.16", aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR("2.2.5", memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR("2.2.5", valloc, (size_t size), (size), size)
ALLOCATOR("2.2.5", pvalloc, (size_t size), (size), size)

WRAPPER(void, free, (void *block)) {
  if (block) heap_forget(block);
  REAL(free)(block);
}

// Resizing frees one block and allocates another. If it fails the old one stays, unless no bytes were asked for.
#define RESIZED(call, old, size)                                                \
  ({                                                                            \
    struct block removed;                                                       \
    bool held = table_may_hold((uintptr_t)(old)) && heap_remove(old, &removed); \
    void *block = COUNTED(call, size);                                          \
    if (held && !block && (size)) heap_restore(&removed);                       \
    block;                                                                      \
  })

WRAPPER(void *, realloc, (void *old, size_t size)) {
  if (!heap_on()) return REAL(realloc)(old, size);
  return RESIZED(REAL(realloc)(old, size), old, size);
}

WRAPPER_SINCE("2.26", void *, reallocarray, (void *old, size_t count, size_t size)) {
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
#endif
