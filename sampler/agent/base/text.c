#include "base/text.h"

size_t text_length(const char *text) {
  size_t length = 0;
  while (((const volatile char *)text)[length]) length++;
  return length;
}

const char *text_after(const char *text, const char *prefix) {
  for (; *prefix; text++, prefix++)
    if (*text != *prefix) return NULL;
  return text;
}

bool text_equal(const char *a, const char *b) {
  const char *rest = text_after(a, b);
  return rest && !*rest;
}

const char *base_name(const char *path) {
  const char *name = path + text_length(path);
  while (name > path && name[-1] != '/') name--;
  return name;
}

uint64_t text_digits(const char **text, unsigned base) {
  const char *p = *text;
  uint64_t number = 0;
  for (;; p++) {
    if (*p >= '0' && *p <= '9') number = number * base + (uint64_t)(*p - '0');
    else if (base == 16 && *p >= 'a' && *p <= 'f') number = number * base + (uint64_t)(*p - 'a' + 10);
    else if (base == 16 && *p >= 'A' && *p <= 'F') number = number * base + (uint64_t)(*p - 'A' + 10);
    else break;
  }
  *text = p;
  return number;
}

uint64_t text_number(const char **text) {
  const char *hexadecimal = text_after(*text, "0x");
  if (hexadecimal) *text = hexadecimal;
  return text_digits(text, hexadecimal ? 16 : 10);
}

void line_add(struct line *line, const char *text) {
  while (*text && line->length + 1 < line->size) line->text[line->length++] = *text++;
  line->text[line->length] = 0;
}

void line_add_number(struct line *line, uint64_t number) {
  char digits[21], *p = digits + sizeof digits;
  *--p = 0;
  do *--p = (char)('0' + number % 10);
  while (number /= 10);
  line_add(line, p);
}
