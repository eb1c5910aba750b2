#include "scenes.h"

#include <string.h>

#define EXPECT(...) memcpy(s->expected, (int[]){__VA_ARGS__, END}, sizeof((int[]){__VA_ARGS__, END}))

// Unwind instructions.
#define NOTHING_PUSHED ""
#define FOUR_WORDS "\x0e\x20"
#define FRAME_POINTER "\x0c\x06\x10\x86\x02" // the CFA is rbp + 16, and rbp is saved below the return address

// Code.
#define PROLOGUE "\x55\x48\x89\xe5\x48\x83\xec\x20" // push %rbp; mov %rsp, %rbp; sub $32, %rsp
#define ALLOCA "\x48\x29\xc4"                       // sub %rax, %rsp

// called_by_main puts a return address into MAIN at an index of the stack, and the frames above it.
static void called_by_main(uintptr_t return_address, unsigned index) {
  words[index] = return_address;
  start_main(index + 2);
}

static void encodings(struct scene *s, int variant) {
  static const struct {
    const char *text;
    size_t size;
  } four_words[] = {
      {BYTES(FOUR_WORDS)},
      {BYTES("\x13\x7c")},                                 // def_cfa_offset_sf
      {BYTES("\x12\x07\x7c")},                             // def_cfa_sf
      {BYTES("\x02\x40\x0e\x20\x41\x0e\x08")},             // advance_loc1 to just this instruction
      {BYTES("\x03\x40\0\x0e\x20\x04\x01\0\0\0\x0e\x08")}, // advance_loc2 and 4
      {BYTES("\x2e\x10\x00\x0e\x20")},                     // GNU_args_size, nop
      {BYTES("\x0e\x20\x90\x03\xd0")},                     // offset, restore
      {BYTES("\x0e\x20\x07\x10\x06\x10")},                 // undefined, restore_extended
      {BYTES("\x0e\x20\x07\x10\x11\x10\x01")},             // offset_extended_sf
      {BYTES("\x0e\x20\x05\x21\x02")},                     // a vector register
      {BYTES("\x0e\x20\x0f\x01\x30\x0d\x07")},             // def_cfa_register after an expression
      {BYTES("\x0e\x20\x10\x10\x02\x38\x1c")},             // expression: the CFA - 8
      {BYTES("\x0e\x20\x16\x10\x03\x77\x18\x06")},         // val_expression: *(rsp + 24)
      {BYTES("\x0f\x0b\x77\0\x31\x28\x01\0\x13\x08\x20\x22\x96")}, // a branch over a drop
  };
  int f = function(four_words[variant].text, four_words[variant].size);
  called_by_main(call(MAIN, f), 3);
  s->registers = interrupted(address(f, BODY), 0);
  EXPECT(f, MAIN, ROOT);
}

static void remembered_states(struct scene *s, int variant) {
  // From offset 0, 1, 2, 3 and 4, the frame has 4, 2, 1, 2 and 4 words.
  static const unsigned sizes[] = {4, 2, 1, 2, 4};
  int f = function(BYTES(FOUR_WORDS "\x41\x0a\x0e\x10\x41\x0a\x0e\x08\x41\x0b\x41\x0b"));
  called_by_main(call(MAIN, f), sizes[variant] - 1);
  s->registers = interrupted(address(f, (unsigned)variant), 0);
  EXPECT(f, MAIN, ROOT);
}

static void plt_stub(struct scene *s, int variant) {
  // The linker's own expression: from its eleventh byte on, a stub has pushed a word.
  int f = function(BYTES("\x0f\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"));
  called_by_main(call(MAIN, f), variant >= 11);
  s->registers = interrupted(address(f, 16 + (unsigned)variant), 0);
  EXPECT(f, MAIN, ROOT);
}

static void undescribed_plt_stub(struct scene *s, int variant) {
  int stub = undescribed_function(), callee = function(BYTES(NOTHING_PUSHED)), caller = function(BYTES(FRAME_POINTER));
  uintptr_t target = address(callee, 0);
  emit(stub, BYTES("\xff\x25\0\0\0\0")), emit(stub, (const char *)&target, WORD);
  emit(caller, BYTES(PROLOGUE ALLOCA));
  words[0] = call(caller, stub);
  called_by_main(call(MAIN, caller), 21);
  s->registers = interrupted(address(stub, 6 * (unsigned)variant), 0);
  s->registers.value[REG_FP] = slot(20);
  EXPECT(stub, caller, MAIN, ROOT);
}

// The handler runs on a stack below or above the program's, which was interrupted at the first
// instruction of a function: one byte earlier lies another.
static void signal_frame(struct scene *s, int variant) {
  int handler = function(BYTES(FOUR_WORDS));
  int trampoline = signal_trampoline(BYTES("\x0f\x03\x77\x08\x06"
                                           "\x10\x07\x02\x77\x08"
                                           "\x10\x10\x02\x77\x10"
                                           "\x10\x06\x02\x77\x18"));
  int f = function(BYTES(NOTHING_PUSHED)), caller = function(BYTES(FRAME_POINTER));
  unsigned other = variant ? 2000 : 0;
  words[other + 3] = address(trampoline, 1);
  words[other + 5] = slot(1000), words[other + 6] = address(f, 0), words[other + 7] = slot(1010);
  words[1000] = call(caller, f);
  called_by_main(call(MAIN, caller), 1011);
  s->registers = interrupted(address(handler, BODY), other);
  EXPECT(handler, trampoline, f, caller, MAIN, ROOT);
}

// gcc keeps the CFA of a realigned frame at rbp - 8, and a copy of the return address at rbp + 8.
static void realigned_stack(struct scene *s, int variant) {
  int f = function(BYTES("\x0f\x03\x76\x78\x06" "\x10\x06\x02\x76\x00"));
  called_by_main(words[17] = call(MAIN, f), 23);
  words[15] = slot(24);
  s->registers = (variant ? blocked : interrupted)(address(f, BODY), 8);
  s->registers.value[REG_FP] = slot(16);
  EXPECT(f, MAIN, ROOT);
}

static void return_address_in_register(struct scene *s, int variant) { // as in vfork
  int f = function(BYTES("\x0e\x00\x09\x10\x05"));
  s->registers = (variant ? blocked : interrupted)(address(f, BODY), 0);
  s->registers.value[5] = call(MAIN, f);
  start_main(1);
  if (variant) EXPECT(f, PARTIAL), s->loss = LOSS_NO_FRAME_POINTER;
  else EXPECT(f, MAIN, ROOT);
}

// Only makecontext's own function ends a stack that returns to a first instruction.
static void coroutine(struct scene *s, int variant) {
  int f = function(BYTES(NOTHING_PUSHED)), g = function(BYTES(FOUR_WORDS));
  int before = variant == 1 ? function(BYTES(FOUR_WORDS)) : undescribed_function();
  int start = function(BYTES(NOTHING_PUSHED));
  if (variant < 2) emit(start, BYTES("\x48\x89\xdc\x48\x8b\x3c\x24"));
  words[0] = call(g, f), words[4] = address(start, 0);
  s->registers = interrupted(address(f, BODY), 0);
  if (variant < 2) EXPECT(f, g, start);
  else EXPECT(f, g, before, PARTIAL), s->loss = LOSS_NO_UNWIND_INFO;
}

// A kernel without unwind data, or with data that omit its pushes.
static void assembly_kernel(struct scene *s, int variant) {
  int f = variant ? function(BYTES(NOTHING_PUSHED)) : undescribed_function(), other = function(BYTES(FOUR_WORDS));
  words[0] = 0x3ff0000000000000, words[5] = address(other, 0), words[9] = call(other, other);
  called_by_main(call_pointer(MAIN), 4100);
  s->registers = interrupted(address(f, BODY), 0);
  EXPECT(f, MAIN, ROOT);
}

// Its aligned buffer holds a finished call through a pointer, and rbx the stack pointer from before.
static void kernel_with_buffer(struct scene *s, int variant) {
  int f = undescribed_function(), binder = function(BYTES(FRAME_POINTER)), jumper = function(BYTES(NOTHING_PUSHED));
  emit(jumper, BYTES("\xff\xe0"));
  words[3000] = call_pointer(binder);
  called_by_main(variant ? call(MAIN, jumper) : call_pointer(MAIN), 4012);
  s->registers = interrupted(address(f, BODY), 0);
  s->registers.value[3] = slot(4000);
  EXPECT(f, MAIN, ROOT);
}

// Code in no module keeps frame pointers. It must not be skipped when a leaf returns to it.
static void jit_code(struct scene *s, int variant) {
  int f = function(BYTES(NOTHING_PUSHED));
  memcpy(&words[100], "\x90\x90\x90\x90\x90\x90\xff\xd0", WORD);
  words[0] = words[5] = slot(101), words[4] = slot(10);
  called_by_main(call_pointer(MAIN), 11);
  s->registers = interrupted(variant ? address(f, BODY) : slot(101), 0);
  s->registers.value[REG_FP] = slot(4);
  if (variant) EXPECT(f, UNKNOWN, MAIN, ROOT);
  else EXPECT(UNKNOWN, MAIN, ROOT);
}

// A blocked function with a frame pointer, whose locals hold a finished call to itself.
static void blocked_in_fixed_frame(struct scene *s, int variant) {
  int f = function(BYTES(FRAME_POINTER)), earlier = function(BYTES("\x0e\x18"));
  int jumper = function(BYTES(NOTHING_PUSHED));
  emit(f, BYTES(PROLOGUE)), emit(jumper, BYTES("\xff\xe0"));
  words[2] = call(earlier, f);
  called_by_main(variant == 0 ? call(MAIN, f) : variant == 1 ? call_pointer(MAIN) : call(MAIN, jumper), 5);
  s->registers = blocked(address(f, BODY), 0);
  EXPECT(f, MAIN, ROOT);
}

// Alignment has left a gap at the end of the frame, and in it is a finished call through a pointer.
static void blocked_in_aligned_frame(struct scene *s, int variant) {
  int f = function(BYTES(FRAME_POINTER)), earlier = function(BYTES(FOUR_WORDS)), caller = function(BYTES("\x0e\x10"));
  emit(f, BYTES(PROLOGUE));
  words[5] = variant ? call_pointer(earlier) : 0, words[7] = call(caller, f);
  called_by_main(call_pointer(MAIN), 9);
  s->registers = blocked(address(f, BODY), 0);
  s->observed_only = true;
  if (variant) EXPECT(f, PARTIAL), s->loss = LOSS_NO_FRAME_POINTER;
  else EXPECT(f, caller, MAIN, ROOT);
}

// What alloca took holds a finished call to the same function, which unwinds into the live frames:
// from within it, or from just where a frame without alloca would end.
static void blocked_after_alloca(struct scene *s, int variant) {
  int f = function(BYTES(FRAME_POINTER)), earlier = function(BYTES("\x0e\xa0\x01"));
  int caller = function(BYTES(NOTHING_PUSHED)), outer = function(BYTES(NOTHING_PUSHED));
  bool by_pointer = variant & 2;
  emit(f, BYTES(PROLOGUE ALLOCA));
  words[20] = call(earlier, f);
  words[40] = by_pointer ? call_pointer(caller) : call(caller, f);
  words[41] = call(outer, caller);
  called_by_main(call(MAIN, outer), 42);
  s->registers = blocked(address(f, BODY), variant & 1 ? 15 : 0);
  if (by_pointer) EXPECT(f, PARTIAL), s->loss = LOSS_NO_FRAME_POINTER;
  else EXPECT(f, caller, outer, MAIN, ROOT);
}

static void recursion(struct scene *s, int variant) {
  static const unsigned depths[] = {
      STACK_END - 1, STACK_END, STACK_END + 1, 2 * STACK_END, 2 * STACK_END + 1, 9000, 12000};
  unsigned depth = depths[variant], n = 0;
  int leaf = function(BYTES(NOTHING_PUSHED)), f = function(BYTES(NOTHING_PUSHED));
  uintptr_t again = call(f, f);
  for (unsigned i = 0; i < depth - 3; i++) words[i] = again;
  called_by_main(call(MAIN, f), depth - 3);
  s->registers = interrupted(address(leaf, BODY), 0);
  for (; n < MIN(depth, 2u * STACK_END + 1); n++)
    s->expected[n] = !n ? leaf : n == STACK_END && depth > 2 * STACK_END ? OMITTED : f;
  if (depth > 10000) s->expected[n++] = PARTIAL, s->loss = LOSS_TOO_DEEP;
  else s->expected[n - 2] = MAIN, s->expected[n - 1] = ROOT;
  s->expected[n] = END;
}

static void corrupt_table(struct scene *s, int variant) {
  static const struct {
    const char *text;
    size_t size;
    enum loss loss;
  } faults[] = {
      {BYTES("\x0b"), LOSS_NO_UNWIND_INFO},                                 // nothing was remembered
      {BYTES("\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a"), LOSS_NO_UNWIND_INFO}, // too much was
      {BYTES("\x3f"), LOSS_NO_UNWIND_INFO},                                 // no such instruction
      {BYTES("\x0e\x80\x80"), LOSS_NO_UNWIND_INFO},                         // a number runs into the guard page
      {BYTES("\x0f\x7f"), LOSS_NO_UNWIND_INFO},                             // so does an expression
      {BYTES("\x0f\x03\x2f\xfd\xff"), LOSS_BAD_STACK},                      // an endless loop
      {BYTES("\x0f\x02\x30\x06"), LOSS_BAD_STACK},                          // a null pointer
      {BYTES("\x0e\x00"), LOSS_BAD_STACK},                                  // a frame of no size
      {BYTES("\x0e\x00\x09\x10\x10"), LOSS_BAD_STACK},                      // which returns to itself
      {BYTES("\x0e\x80\x80\x08"), LOSS_BAD_STACK},                          // a frame that ends in the guard page
  };
  int leaf = function(BYTES(NOTHING_PUSHED)), f = function(faults[variant].text, faults[variant].size);
  words[1] = call(f, leaf);
  s->registers = interrupted(address(leaf, BODY), 1);
  EXPECT(leaf, f, PARTIAL), s->loss = faults[variant].loss;
}

const struct named_scene scenes[] = {
    {"encodings", encodings, 14},
    {"remembered states", remembered_states, 5},
    {"PLT stub", plt_stub, 16},
    {"undescribed PLT stub", undescribed_plt_stub, 2},
    {"signal frame", signal_frame, 2},
    {"realigned stack", realigned_stack, 2},
    {"return address in register", return_address_in_register, 2},
    {"coroutine", coroutine, 3},
    {"assembly kernel", assembly_kernel, 2},
    {"kernel with buffer", kernel_with_buffer, 2},
    {"JIT code", jit_code, 2},
    {"blocked in fixed frame", blocked_in_fixed_frame, 3},
    {"blocked in aligned frame", blocked_in_aligned_frame, 2},
    {"blocked after alloca", blocked_after_alloca, 4},
    {"recursion", recursion, 7},
    {"corrupt table", corrupt_table, 10},
};
const size_t scene_count = COUNT(scenes);

void scene_build(const struct named_scene *named, int variant, struct scene *scene) {
  world_reset();
  scene->loss = LOSS_NONE, scene->observed_only = false;
  named->build(scene, variant);
  world_link();
}
