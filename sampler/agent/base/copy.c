#include "base/copy.h"

// The empty asm statements keep the compiler from turning these loops into calls of libc.
void copy_bytes(void *to, const void *from, size_t size) {
  size_t i = 0;
  for (; i + WORD <= size; i += WORD) {
    *(loose64 *)((char *)to + i) = *(const loose64 *)((const char *)from + i);
    __asm__ volatile("");
  }
  for (; i < size; i++) {
    ((char *)to)[i] = ((const char *)from)[i];
    __asm__ volatile("");
  }
}

void zero_bytes(void *to, size_t size) {
  for (size_t i = 0; i < size; i++) {
    ((char *)to)[i] = 0;
    __asm__ volatile("");
  }
}

#ifdef HPCIMB_SHARED
// The compiler may call these to copy or clear a struct. They are hidden, like all else.
void *memcpy(void *to, const void *from, size_t size) {
  copy_bytes(to, from, size);
  return to;
}
void *memset(void *to, int value, size_t size) {
  for (size_t i = 0; i < size; i++) ((volatile char *)to)[i] = (char)value;
  return to;
}
#endif
