// The DWARF expressions of unwind tables: PLT stubs, signal frames and realigned stacks.
#include "unwind/cfi.h"

enum { MAX_OPERANDS = 16, MAX_OPERATIONS = 128 }; // real ones need 3 and 9; branches can loop

struct operands {
  uint64_t value[MAX_OPERANDS];
  unsigned count;
  bool bad;
};

static void push(struct operands *s, uint64_t value) {
  if (s->count == MAX_OPERANDS) s->bad = true;
  else s->value[s->count++] = value;
}

static uint64_t peek(struct operands *s, uint64_t depth) {
  return depth < s->count ? s->value[s->count - 1 - depth] : (s->bad = true, 0);
}

static uint64_t pop(struct operands *s) { return s->count ? s->value[--s->count] : (s->bad = true, 0); }

static void combine(struct operands *s, uint8_t op) {
  uint64_t b = pop(s), a = pop(s);
  switch (op) {
  case 0x16: push(s, b), push(s, a); break; // swap
  case 0x1a: push(s, a & b); break;
  case 0x1c: push(s, a - b); break;
  case 0x1e: push(s, a * b); break;
  case 0x21: push(s, a | b); break;
  case 0x22: push(s, a + b); break;
  case 0x24: push(s, b < 64 ? a << b : 0); break;
  case 0x25: push(s, b < 64 ? a >> b : 0); break;
  case 0x27: push(s, a ^ b); break;
  case 0x29: push(s, a == b); break;
  case 0x2a: push(s, (int64_t)a >= (int64_t)b); break;
  case 0x2b: push(s, (int64_t)a > (int64_t)b); break;
  case 0x2c: push(s, (int64_t)a <= (int64_t)b); break;
  case 0x2d: push(s, (int64_t)a < (int64_t)b); break;
  case 0x2e: push(s, a != b); break;
  default: s->bad = true;
  }
}

static void branch(struct bytes *b, const uint8_t *start, bool taken) {
  int64_t distance = (int64_t)bytes_signed(b, 2);
  if (!taken) return;
  if (distance < start - b->at || distance > b->end - b->at) b->bad = true;
  else b->at += distance;
}

enum evaluation expression_evaluate(const struct column *expression, const struct registers *registers,
                                    struct memory *memory, uintptr_t *value) {
  const uint8_t *start = (const uint8_t *)expression->value;
  struct bytes b = {.at = start, .end = start + expression->size};
  struct operands s;
  s.count = 0, s.bad = false;
  push(&s, *value);
  for (int n = 0; b.at < b.end; n++) {
    uint8_t op = (uint8_t)bytes_unsigned(&b, 1);
    uintptr_t word = 0;
    if ((op >= 0x70 && op <= 0x8f) || op == 0x92) { // bregN, bregx
      uint64_t reg = op == 0x92 ? bytes_leb(&b, false) : op - 0x70u;
      if (reg >= REGISTERS) return NONSENSE;
      if (!(registers->known >> reg & 1)) return NEEDS_REGISTER;
      push(&s, registers->value[reg] + bytes_leb(&b, true));
    } else if (op >= 0x30 && op <= 0x4f) push(&s, op - 0x30u);                                                   // litN
    // constNu, constNs
    else if (op >= 0x08 && op <= 0x0f) push(&s, (op & 1 ? bytes_signed : bytes_unsigned)(&b, 1u << (op - 8) / 2));
    // constu, consts
    else if (op == 0x10 || op == 0x11) push(&s, bytes_leb(&b, op == 0x11));
    // deref
    else if (op == 0x06) s.bad |= !memory_word(memory, pop(&s), &word), push(&s, word);
    // dup, over
    else if (op == 0x12 || op == 0x14) push(&s, peek(&s, op == 0x14));
    else if (op == 0x15) push(&s, peek(&s, bytes_unsigned(&b, 1)));                                              // pick
    else if (op == 0x13) pop(&s);                                                                                // drop
    else if (op == 0x1f) push(&s, -pop(&s));                                                                     // neg
    else if (op == 0x20) push(&s, ~pop(&s));                                                                     // not
    // plus_uconst
    else if (op == 0x23) push(&s, pop(&s) + bytes_leb(&b, false));
    // bra, skip
    else if (op == 0x28 || op == 0x2f) branch(&b, start, op == 0x2f || pop(&s));
    // unless nop
    else if (op != 0x96) combine(&s, op);
    if (s.bad || b.bad || n == MAX_OPERATIONS) return NONSENSE;
  }
  *value = pop(&s);
  return s.bad ? NONSENSE : EVALUATED;
}
