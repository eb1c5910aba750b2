// Reading and building strings without libc.
#pragma once
#include "base/base.h"

size_t text_length(const char *text);
bool text_equal(const char *a, const char *b);

// text_after returns what follows prefix in text, or NULL if text does not start with it.
const char *text_after(const char *text, const char *prefix);

const char *base_name(const char *path);

// text_digits reads a number in base 10 or 16, and moves past it. text_number takes base 16 after "0x".
uint64_t text_digits(const char **text, unsigned base);
uint64_t text_number(const char **text);

// A line under construction. What does not fit is dropped; it always ends in a zero byte.
struct line {
  char *text;
  size_t size, length;
};
#define LINE(buffer) ((buffer)[0] = 0, (struct line){(buffer), sizeof(buffer), 0})
void line_add(struct line *line, const char *text);
void line_add_number(struct line *line, uint64_t number);
