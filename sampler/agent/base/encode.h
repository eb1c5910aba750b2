// The numbers of the measurement file, in unsigned LEB128. Both functions return the end of what they have written.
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
