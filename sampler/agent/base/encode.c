#include "base/encode.h"

static size_t number_size(uint64_t number) {
  size_t size = 1;
  for (; number >= 0x80; number >>= 7) size++;
  return size;
}

uint8_t *encode_long_head(uint8_t *entry, uint8_t kind, uint8_t *end, size_t size) {
  bool long_kind = kind >= HEAD_ESCAPE, long_size = size >= HEAD_ESCAPE;
  size_t extra = (long_kind ? number_size(kind) : 0) + (long_size ? number_size(size) : 0);
  uint8_t *at = entry_fields(entry);
  for (volatile uint8_t *from = end - 1; from >= at; from--) from[extra] = *from; // volatile: no call of memmove
  *entry = (uint8_t)((long_kind ? HEAD_ESCAPE : kind) << 4 | (long_size ? HEAD_ESCAPE : size));
  if (long_kind) at = encode_number(at, kind);
  if (long_size) encode_number(at, size);
  return end + extra;
}
