// The names that the program gives to regions and values, numbered for the whole process. The table
// is bounded, takes no lock and calls nothing in libc. A child of fork keeps its parent's numbers.
#pragma once
#include "base/base.h"

enum {
  MAX_NAMES = 8192, // numbers are from 1 to this
  MAX_NAME = 500,   // bytes; a longer name is cut
};

struct name {
  const char *text; // any bytes, and no zero byte after them
  size_t length;
};

// names_number returns the number of a name, which it copies if it is new, or 0 if the table is full.
// `text` may be NULL if length is 0. It hashes the text, in a few nanoseconds for a short one.
uint32_t names_number(const char *text, size_t length);

// names_find is names_number, but returns 0 for a new name.
uint32_t names_find(const char *text, size_t length);

// names_text takes a number that one of those has returned, in any thread.
struct name names_text(uint32_t number);

// name_ending holds a text's last eight bytes, or all of a shorter one, and reads nothing beyond it.
static inline uint64_t name_ending(const char *text, size_t length) {
  if (length >= 8) return *(const loose64 *)(text + length - 8);
  if (length >= 4) return *(const loose32 *)text | (uint64_t)*(const loose32 *)(text + length - 4) << 32;
  if (!length) return 0;
  return (uint8_t)text[0] | (unsigned)(uint8_t)text[length / 2] << 8 | (unsigned)(uint8_t)text[length - 1] << 16;
}

// name_is compares a name with a text.
static inline bool name_is(const struct name *name, const char *text, size_t length) {
  if (name->length != length) return false;
  for (size_t i = 0; i + 8 < length; i += 8)
    if (*(const loose64 *)(name->text + i) != *(const loose64 *)(text + i)) return false;
  return name_ending(name->text, length) == name_ending(text, length);
}
