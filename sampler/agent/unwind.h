// The unwinder: registers and memory in, the caller's registers out.
#pragma once
#include "memory.h"
#include "modules.h"

enum rule_kind {
  RULE_NONE,    // no unwind data
  RULE_PLAIN,   // the CFA is a register plus an offset, and all else lies at offsets from it
  RULE_COMPLEX, // read the tables again
  RULE_ROOT,    // the outermost frame
};

// How to leave one instruction's frame, small enough to cache.
struct rule {
  uintptr_t pc;
  int32_t cfa_offset;
  uint32_t from_start, to_end; // the distances to the ends of the function
  uint16_t module;             // 0 for code outside any
  uint8_t kind, cfa_register;
  int8_t saved[SAVED_REGISTERS]; // in words from the CFA; 0 if unchanged
};

// Enough for the call sites and hot instructions of a large code, in 64 KiB.
enum { RULE_CACHE_BITS = 11 };
struct rule_cache {
  struct rule rules[1 << RULE_CACHE_BITS];
};

struct cursor {
  struct registers registers;
  bool returning; // the program counter is a return address
  struct rule rule;
  struct memory *memory;
  struct rule_cache *cache;
};

enum step { STEPPED, AT_ROOT, NO_RULE, NO_REGISTER, BAD_STACK };

// cursor_locate finds the rule for the cursor's program counter. It must precede cursor_step.
void cursor_locate(struct cursor *c);

// cursor_step moves to the caller, or else leaves the cursor as it was.
enum step cursor_step(struct cursor *c);

// cursor_search moves to the caller after cursor_step has failed for the given reason, by looking
// through the stack for a return address that fits. It gives up rather than guess between two.
bool cursor_search(struct cursor *c, enum step failure);
