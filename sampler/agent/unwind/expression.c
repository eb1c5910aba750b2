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
  if (depth < s->count) return s->value[s->count - 1 - depth];
  s->bad = true;
  return 0;
}

static uint64_t pop(struct operands *s) {
  if (s->count) return s->value[--s->count];
  s->bad = true;
  return 0;
}

static void combine(struct operands *s, uint8_t op) {
  uint64_t b = pop(s), a = pop(s);
  switch (op) {
  case 0x16: // swap
    push(s, b);
    push(s, a);
    break;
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

// operate carries out an operation that reads no register. `start` is that of the expression.
static void operate(struct operands *s, struct bytes *b, const uint8_t *start, uint8_t op, struct memory *memory) {
  uintptr_t word = 0;
  switch (op) {
  case 0x06: // deref
    s->bad |= !memory_word(memory, pop(s), &word);
    push(s, word);
    break;
  case 0x08 ... 0x0f: // constNu, constNs
    push(s, (op & 1 ? bytes_signed : bytes_unsigned)(b, 1u << (op - 8) / 2));
    break;
  case 0x10: case 0x11: push(s, bytes_leb(b, op == 0x11)); break;      // constu, consts
  case 0x12: case 0x14: push(s, peek(s, op == 0x14)); break;           // dup, over
  case 0x13: pop(s); break;                                            // drop
  case 0x15: push(s, peek(s, bytes_unsigned(b, 1))); break;            // pick
  case 0x1f: push(s, -pop(s)); break;                                  // neg
  case 0x20: push(s, ~pop(s)); break;                                  // not
  case 0x23: push(s, pop(s) + bytes_leb(b, false)); break;             // plus_uconst
  case 0x28: case 0x2f: branch(b, start, op == 0x2f || pop(s)); break; // bra, skip
  case 0x30 ... 0x4f: push(s, op - 0x30u); break;                      // litN
  case 0x96: break;                                                    // nop
  default: combine(s, op);
  }
}

enum evaluation expression_evaluate(const struct column *expression, const struct registers *registers,
                                    struct memory *memory, uintptr_t *value) {
  const uint8_t *start = (const uint8_t *)expression->value;
  struct bytes b = {.at = start, .end = start + expression->size};
  struct operands s;
  s.count = 0;
  s.bad = false;
  push(&s, *value);
  for (int n = 0; b.at < b.end; n++) {
    uint8_t op = (uint8_t)bytes_unsigned(&b, 1);
    if ((op >= 0x70 && op <= 0x8f) || op == 0x92) { // bregN, bregx
      uint64_t reg = op == 0x92 ? bytes_leb(&b, false) : op - 0x70u;
      if (reg >= REGISTERS) return NONSENSE;
      if (!(registers->known >> reg & 1)) return NEEDS_REGISTER;
      push(&s, registers->value[reg] + bytes_leb(&b, true));
    } else {
      operate(&s, &b, start, op, memory);
    }
    if (s.bad || b.bad || n == MAX_OPERATIONS) return NONSENSE;
  }
  *value = pop(&s);
  return s.bad ? NONSENSE : EVALUATED;
}
