// A bounded reader of DWARF's number encodings. After a read past the end, `bad` is set and every
// read gives zero, so callers check once.
#pragma once
#include "base/base.h"

struct bytes {
  const uint8_t *at, *end;
  bool bad;
  uintptr_t moved; // in a copy: what to add to `at` for the original's address
};

static inline bool bytes_skip(struct bytes *b, uint64_t size) {
  if (b->bad || size > (uint64_t)(b->end - b->at)) {
    b->bad = true;
    return false;
  }
  b->at += size;
  return true;
}

static inline uint64_t bytes_unsigned(struct bytes *b, unsigned size) {
  const uint8_t *p = b->at;
  uint64_t value = 0;
  if (bytes_skip(b, size))
    for (unsigned i = 0; i < size; i++) value |= (uint64_t)p[i] << 8 * i;
  return value;
}

static inline uint64_t bytes_signed(struct bytes *b, unsigned size) {
  uint64_t sign = (uint64_t)1 << (8 * size - 1);
  return (bytes_unsigned(b, size) ^ sign) - sign;
}

static inline uint64_t bytes_leb(struct bytes *b, bool with_sign) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    uint64_t byte = bytes_unsigned(b, 1);
    value |= (byte & 0x7f) << shift;
    if (byte & 0x80) continue;
    return with_sign && byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
  }
  b->bad = true;
  return 0;
}

// bytes_block splits off the next size bytes.
static inline struct bytes bytes_block(struct bytes *b, uint64_t size) {
  const uint8_t *start = b->at;
  bytes_skip(b, size);
  return (struct bytes){start, b->at, b->bad, b->moved};
}
