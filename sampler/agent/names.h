// The names that the program gives to regions and values, numbered for the whole process. The table
// is bounded, takes no lock and calls nothing in libc. A child of fork keeps its parent's numbers.
#pragma once
#include "agent.h"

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
