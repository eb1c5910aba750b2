// The numbers of the measurement file, in unsigned LEB128, and the entries of its journals, which docs/formats.md
// describes. All these functions return the end of what they have written.
#pragma once
#include "base/base.h"

enum { NUMBER_SIZE = 10 }; // at most

static inline uint8_t *encode_number(uint8_t *at, uint64_t number) {
  for (; number >= 0x80; number >>= 7) *at++ = (uint8_t)(number | 0x80);
  *at++ = (uint8_t)number;
  return at;
}

static inline uint8_t *encode_numbers(uint8_t *at, const uint64_t *numbers, size_t count) {
#pragma GCC unroll 10
  for (size_t i = 0; i < count; i++) at = encode_number(at, numbers[i]);
  return at;
}

// NUMBERS makes two arguments of a list: an array and its length.
#define NUMBERS(...) (const uint64_t[]){__VA_ARGS__}, COUNT(((const uint64_t[]){__VA_ARGS__}))

enum {
  HEAD_ESCAPE = 15,  // in either half of an entry's first byte: the kind or the size follows as a number
  MAX_HEAD_SIZE = 6, // with a kind of 8 bits and a size below 2 MiB
};

// entry_fields says where the fields of an entry go, until encode_head has made it whole.
static inline uint8_t *entry_fields(uint8_t *entry) { return entry + 1; }

uint8_t *encode_long_head(uint8_t *entry, uint8_t kind, uint8_t *end, size_t size);

// encode_head frames an entry whose fields reach to `end`, and go on with `more` bytes that the caller appends.
// It moves them up if the head takes more than a byte.
static inline uint8_t *encode_head(uint8_t *entry, uint8_t kind, uint8_t *end, size_t more) {
  size_t size = (size_t)(end - entry_fields(entry)) + more;
  if (__builtin_expect(kind >= HEAD_ESCAPE || size >= HEAD_ESCAPE, 0)) return encode_long_head(entry, kind, end, size);
  *entry = (uint8_t)(kind << 4 | size);
  return end;
}

// encode_entry writes a whole entry of numbers.
static inline __attribute__((always_inline)) uint8_t *encode_entry(uint8_t *at, uint8_t kind, const uint64_t *numbers,
                                                                   size_t count) {
  return encode_head(at, kind, encode_numbers(entry_fields(at), numbers, count), 0);
}
