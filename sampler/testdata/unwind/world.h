// A made-up process for the unwinder: one module and one stack, whose code, tables and words each
// lie between guard pages. It stands in for modules.c; all the rest is the agent's own code.
#pragma once
#include "core/stack.h"
#include "unwind/cfi.h"

enum {
  FUNCTION_SIZE = 128,
  FUNCTIONS = PAGE / FUNCTION_SIZE,
  TABLES_SIZE = 4 * PAGE,
  STACK_WORDS = 32 * PAGE / WORD,
  BODY = 64, // an offset in a function, after its prologue and its calls
};

extern uint8_t *code, *tables;
extern size_t tables_used; // the tables are the last so many bytes of their pages
extern uintptr_t *words;   // the stack

// BYTES passes a string literal with its length.
#define BYTES(text) (text), sizeof(text) - 1

// world_reset leaves a stack of zeros, and two functions: ROOT, and MAIN, which it calls.
void world_reset(void);
enum { ROOT, MAIN };

// Each of these adds a function and returns its number. Unwind instructions start from those that
// hold at any function's entry.
int function(const char *instructions, size_t size);
int signal_trampoline(const char *instructions, size_t size);
int undescribed_function(void);

// world_link writes the tables for the functions so far.
void world_link(void);

uintptr_t address(int function, unsigned offset);

// These append code to a function, and return the address after it.
uintptr_t emit(int function, const char *bytes, size_t size);
uintptr_t call(int from, int to);
uintptr_t call_pointer(int from);

static inline uintptr_t slot(unsigned index) { return (uintptr_t)&words[index]; }

// start_main puts ROOT's frame at an index of the stack: MAIN's return address.
void start_main(unsigned index);

// interrupted gives all registers, and blocked only those that the kernel reports.
struct registers interrupted(uintptr_t pc, unsigned sp);
struct registers blocked(uintptr_t pc, unsigned sp);

enum reader { HANDLER, OBSERVER };

// collect unwinds with an empty cache, or with the last call's. The result lasts until the next call.
const struct stack *collect(struct registers registers, enum reader reader, bool cached);
