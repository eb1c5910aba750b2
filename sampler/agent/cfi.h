// Call frame information: what .eh_frame says about one instruction. Tables are not trusted:
// every read stays inside the module's segments, and every loop ends.
#pragma once
#include "bytes.h"
#include "memory.h"
#include "modules.h"

// Where the caller's value of a register is. CFA is the caller's stack pointer.
enum place { SAME, UNDEFINED, AT_OFFSET, IS_OFFSET, IN_REGISTER, AT_EXPRESSION, IS_EXPRESSION };

struct column {
  uint8_t place;
  uint32_t size;  // of an expression
  uint64_t value; // an offset from the CFA, a register, or the address of an expression
};

struct row {
  struct column cfa; // IS_OFFSET from cfa_register, or IS_EXPRESSION
  uint64_t cfa_register;
  struct column columns[REGISTERS];
};

struct frame_info {
  struct row row;
  uintptr_t start, end; // of the function
  bool signal;          // the caller was interrupted; it made no call
};

bool cfi_find(const struct module *m, uintptr_t pc, struct frame_info *info);

enum evaluation { EVALUATED, NEEDS_REGISTER, NONSENSE };

// expression_evaluate runs a DWARF expression on a stack that starts with *value.
enum evaluation expression_evaluate(const struct column *expression, const struct registers *registers, struct memory *memory,
                                    uintptr_t *value);
