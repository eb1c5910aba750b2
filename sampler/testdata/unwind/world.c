#define _GNU_SOURCE 1
#include "world.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "core/threads.h"

uint8_t *code, *tables;
size_t tables_used;
uintptr_t *words;

static struct module only[FIRST_MODULE + 1];
struct module *_Atomic modules[MAX_MODULES] = {&only[0], &only[1], &only[FIRST_MODULE]};
_Atomic uint32_t module_generation = 1;
_Atomic int module_closings;

const struct segment *module_segment(const struct module *m, uintptr_t at) {
  for (int i = 0; i < m->segment_count; i++)
    if (at >= m->segments[i].start && at < m->segments[i].end) return &m->segments[i];
  return NULL;
}

unsigned module_find(uintptr_t pc) { return pc - (uintptr_t)code < PAGE ? FIRST_MODULE : 0; }
unsigned module_find_seen(uintptr_t pc) { return module_find(pc); }
bool module_verify(struct module *m) { return m == &only[FIRST_MODULE]; }

static struct described {
  const char *instructions; // NULL for a function without unwind data
  size_t size;
  bool signal;
  unsigned emitted;
} functions[FUNCTIONS];
static int function_count;
static uintptr_t into_root;

static int add(const char *instructions, size_t size, bool signal) {
  assert(function_count < FUNCTIONS);
  functions[function_count] = (struct described){instructions, size, signal, 0};
  return function_count++;
}

int function(const char *instructions, size_t size) { return add(instructions, size, false); }
int signal_trampoline(const char *instructions, size_t size) { return add(instructions, size, true); }
int undescribed_function(void) { return add(NULL, 0, false); }

uintptr_t address(int f, unsigned offset) { return (uintptr_t)code + (unsigned)f * FUNCTION_SIZE + offset; }

uintptr_t emit(int f, const char *bytes, size_t size) {
  assert(functions[f].emitted + size <= BODY);
  memcpy((void *)address(f, functions[f].emitted), bytes, size);
  return address(f, functions[f].emitted += size);
}

uintptr_t call(int from, int to) {
  int32_t distance = (int32_t)(address(to, 0) - emit(from, BYTES("\x90\x90\xe8")) - 4);
  return emit(from, (const char *)&distance, sizeof distance);
}

uintptr_t call_pointer(int from) { return emit(from, BYTES("\x90\x90\x90\x90\x90\xff\xd0")); }

static uint8_t *open_pages(uint8_t **next, size_t size) {
  uint8_t *start = *next + PAGE;
  *next = start + size;
  return mprotect(start, size, PROT_READ | PROT_WRITE) ? NULL : start;
}

void world_reset(void) {
  if (!code) {
    // Always at the same place if that is free, so that a seed gives the same run.
    uint8_t *next = mmap((void *)0x200000000000, 5 * PAGE + TABLES_SIZE + STACK_WORDS * WORD, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    code = open_pages(&next, PAGE);
    tables = open_pages(&next, TABLES_SIZE);
    words = (uintptr_t *)open_pages(&next, STACK_WORDS * WORD);
    assert(code && tables && words);
  }
  memset(code, 0x90, PAGE);
  memset(words, 0, STACK_WORDS * WORD);
  function_count = 0;
  function(BYTES("\x07\x10")); // the return address is undefined
  function(BYTES("\x0e\x10")); // a frame of two words
  into_root = call_pointer(ROOT);
}

void start_main(unsigned index) { words[index] = into_root; }

static uint8_t *put(uint8_t *at, const void *bytes, size_t size) { return (uint8_t *)memcpy(at, bytes, size) + size; }
static uint8_t *put_number(uint8_t *at, intptr_t number) { return put(at, &(int32_t){(int32_t)number}, 4); }

// write_tables writes .eh_frame_hdr and then .eh_frame, and returns their size.
static size_t write_tables(uint8_t *index) {
  int count = 0;
  for (int f = 0; f < function_count; f++) count += functions[f].instructions != NULL;
  uint8_t *row = put_number(put_number(put(index, BYTES("\x01\x1b\x03\x3b")), 0), count), *plain = row + 8 * count;
  uint8_t *signal = put(plain, BYTES("\x12\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01"));
  uint8_t *at = put(signal, BYTES("\x0e\0\0\0\0\0\0\0\x01zRS\0\x01\x78\x10\x01\x1b"));
  for (int f = 0; f < function_count; f++) {
    const struct described *d = &functions[f];
    if (!d->instructions) continue;
    row = put_number(put_number(row, (uint8_t *)address(f, 0) - index), at - index);
    at = put_number(at, 13 + (intptr_t)d->size);
    at = put_number(at, at - (d->signal ? signal : plain));
    at = put_number(at, (uint8_t *)address(f, 0) - at);
    at = put(put(put_number(at, FUNCTION_SIZE), BYTES("\0")), d->instructions, d->size);
  }
  return (size_t)(at - index);
}

void world_link(void) {
  tables_used = write_tables(tables);
  uint8_t *index = tables + TABLES_SIZE - tables_used;
  write_tables(index);
  struct module *m = &only[FIRST_MODULE];
  m->bias = (uintptr_t)code, m->unwind_index = (uintptr_t)index, m->segment_count = 2;
  m->segments[0] = (struct segment){(uintptr_t)code, (uintptr_t)code + PAGE, 0, true};
  m->segments[1] = (struct segment){(uintptr_t)tables, (uintptr_t)tables + TABLES_SIZE, 0, false};
}

struct registers blocked(uintptr_t pc, unsigned sp) {
  return (struct registers){.value = {[REG_SP] = slot(sp), [REG_PC] = pc}, .known = 1u << REG_SP | 1u << REG_PC};
}

struct registers interrupted(uintptr_t pc, unsigned sp) {
  struct registers r = blocked(pc, sp);
  r.known = (1u << REGISTERS) - 1;
  return r;
}

const struct stack *collect(struct registers registers, enum reader reader, bool cached) {
  static struct thread thread;
  static struct rule_cache cache;
  static struct stack stack;
  static _Alignas(WORD) uint8_t page[PAGE];
  if (!cached) memset(&cache, 0, sizeof cache);
  struct memory memory = {.page = NO_PAGE, .copy = reader == OBSERVER ? page : NULL};
  stack_collect(&stack, &thread, &registers, &memory, &cache);
  assert(stack.depth >= 1 && stack.depth <= MAX_DEPTH);
  assert((stack.loss != LOSS_NONE) == (stack.frames[stack.depth - 1] == marker_frame(MARK_PARTIAL)));
  return &stack;
}
