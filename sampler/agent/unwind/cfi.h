// Call frame information: what .eh_frame says about one instruction. Tables are not trusted:
// every read stays inside the module's segments, and every loop ends.
#pragma once
#include "base/memory.h"
#include "unwind/bytes.h"
#include "unwind/modules.h"

// Where the caller's value of a register is. CFA is the caller's stack pointer.
enum place { SAME, UNDEFINED, AT_OFFSET, IS_OFFSET, IN_REGISTER, AT_EXPRESSION, IS_EXPRESSION };

struct column {
  uint8_t place;
  uint32_t size;  // of an expression
  uint64_t value; // an offset from the CFA, a register, or the address of an expression
};

struct row {
  struct column cfa; // IS_OFFSET, by cfa_offset from cfa_register, or IS_EXPRESSION
  uint64_t cfa_register, cfa_offset;
  struct column columns[REGISTERS];
};

// Room for copies of a function's two entries. Few need even 1 KiB; of one that does not fit,
// only the instructions that the copy describes can be unwound.
enum { COMMON_ROOM = 256, ENTRY_ROOM = 8 << 10 };

struct frame_info {
  struct row row;
  uintptr_t start, end; // of the function
  bool signal;          // the caller was interrupted; it made no call
  uint8_t common[COMMON_ROOM], entry[ENTRY_ROOM]; // the row's expressions can lie in these
};

// cfi_find reads the tables in place if the module cannot be unloaded meanwhile: it is permanent,
// or `held`, as by a frame of the calling thread. Otherwise it has the kernel copy what it needs.
bool cfi_find(const struct module *m, bool held, uintptr_t pc, struct frame_info *info);

enum evaluation { EVALUATED, NEEDS_REGISTER, NONSENSE };

// expression_evaluate runs a DWARF expression on a stack that starts with *value.
enum evaluation expression_evaluate(const struct column *expression, const struct registers *registers,
                                    struct memory *memory, uintptr_t *value);
