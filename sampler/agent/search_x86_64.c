// Finding a caller where the tables cannot. That happens in three ways: the kernel reports no frame
// pointer for a blocked thread; hand-written kernels, as in BLAS libraries, have no unwind data or
// wrong data; and code from a JIT compiler has none.
//
// A stack is full of return addresses from calls long finished. One is believed only if the call
// before it can have led to this function, and if the frames above it unwind to the root.
#include "bare.h"
#include "cfi.h"
#include "unwind.h"

enum {
  SEARCH_BYTES = 64 << 10, // BLAS kernels keep 32 KiB buffers on the stack
  MAX_CANDIDATES = 48,     // bounds the time that one search takes
  CHAIN_LENGTH = 64,       // so many good frames are as convincing as reaching the root
  PROLOGUE_BYTES = 96,
  TAIL_CALLER_BYTES = 2048,
};

enum link { NO_CALL, OTHER_CALL, POSSIBLE_CALL, CERTAIN_CALL };

static uintptr_t displaced(uintptr_t next, const uint8_t *p) {
  struct bytes b = {p, p + 4, false};
  return next + bytes_signed(&b, 4);
}

static uintptr_t pointer_at(uintptr_t address) {
  uintptr_t pointer;
  return memory_copy(&pointer, address, WORD) == WORD ? pointer : 0;
}

// through_stub follows a PLT stub: [endbr64] [bnd] jmp *slot(%rip).
static uintptr_t through_stub(uintptr_t target) {
  uint8_t code[11], *p = code;
  if (memory_copy(code, target, sizeof code) != sizeof code) return target;
  if (p[0] == 0xf3 && p[1] == 0x0f && p[2] == 0x1e && p[3] == 0xfa) p += 4;
  if (p[0] == 0xf2) p++;
  return p[0] == 0xff && p[1] == 0x25 ? pointer_at(displaced(target + (uintptr_t)(p - code) + 6, p + 2)) : target;
}

// jumps_to reports whether the function at `from` holds a jump to the one at `to`: a tail call.
static bool jumps_to(uintptr_t from, uintptr_t to) {
  struct frame_info info;
  uint8_t code[TAIL_CALLER_BYTES];
  unsigned module = module_find_seen(from);
  if (module && modules[module].agent) return true;
  if (!module || !module_verify(&modules[module]) || !cfi_find(&modules[module], from, &info)) return false;
  size_t size = memory_copy(code, from, MIN(info.end - from, sizeof code));
  for (size_t i = 0; i + 2 <= size; i++) {
    if (code[i] == 0xeb && from + i + 2 + (uintptr_t)(int8_t)code[i + 1] == to) return true;
    if (code[i] != 0xe9 || i + 5 > size) continue;
    uintptr_t target = displaced(from + i + 5, code + i + 1);
    if ((target < info.start || target >= info.end) && module_segment(&modules[module], target) && through_stub(target) == to)
      return true;
  }
  return false;
}

// follows_indirect_call looks for opcode FF /2, in each of its lengths, just before `end`.
static bool follows_indirect_call(const uint8_t *end) {
  for (int length = 2; length <= 7; length++) {
    const uint8_t *p = end - length;
    if (p[0] != 0xff || (p[1] >> 3 & 7) != 2) continue;
    int mode = p[1] >> 6, indexed = mode != 3 && (p[1] & 7) == 4;
    bool absolute = mode == 0 && (indexed ? length > 2 && (p[2] & 7) == 5 : (p[1] & 7) == 5);
    if (2 + indexed + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0) == length) return true;
  }
  return false;
}

// link_to judges whether the instruction before a return address called the function at start,
// which is 0 if unknown.
static enum link link_to(uintptr_t address, uintptr_t start) {
  uint8_t code[7], *end = code + sizeof code;
  if (memory_copy(code, address - sizeof code, sizeof code) != sizeof code) return NO_CALL;
  uintptr_t target = displaced(address, end - 4);
  if (end[-5] == 0xe8 && module_find_seen(target)) target = through_stub(target);
  else if (end[-6] == 0xff && end[-5] == 0x15) target = pointer_at(target);
  else return follows_indirect_call(end) ? POSSIBLE_CALL : NO_CALL;
  if (!start) { // then the callee must be code without unwind data too
    struct frame_info info;
    unsigned module = module_find_seen(target);
    return module && module_verify(&modules[module]) && cfi_find(&modules[module], target, &info) ? OTHER_CALL : POSSIBLE_CALL;
  }
  return target == start || jumps_to(target, start) ? CERTAIN_CALL : OTHER_CALL;
}

// chain_holds unwinds on from a candidate. A chain that comes back to the function at start was
// left by one of that function's own calls.
static bool chain_holds(struct cursor c, uintptr_t start) {
  for (int n = 0; n < CHAIN_LENGTH; n++) {
    cursor_locate(&c);
    if (start && c.rule.pc - c.rule.from_start == start) return false;
    enum step step = cursor_step(&c);
    if (step != STEPPED) return step == AT_ROOT || step == NO_REGISTER;
    if (!module_find_seen(c.registers.value[REG_PC] - 1) && !module_find(c.registers.value[REG_PC] - 1)) return false;
  }
  return true;
}

// fixed_size is the least distance from the stack pointer to the return address in a function with
// a frame pointer: the registers that it saves, and what its prologue subtracts.
static uintptr_t fixed_size(const struct rule *rule) {
  uint8_t code[PROLOGUE_BYTES];
  uintptr_t saved = 0;
  for (int i = 0; i < SAVED_REGISTERS; i++) saved += rule->saved[i] ? WORD : 0;
  size_t size = memory_copy(code, rule->pc - rule->from_start, MIN(rule->from_start, sizeof code));
  for (size_t i = 0; i + 4 <= size; i++) {
    if (code[i] != 0x48 || code[i + 2] != 0xec) continue;
    if (code[i + 1] == 0x83 && code[i + 3] < 0x80) return saved + code[i + 3];
    if (code[i + 1] == 0x81 && i + 7 <= size && code[i + 6] < 0x80) return saved + displaced(0, code + i + 3);
  }
  return saved;
}

// return_through leaves the frame as if its return address were in the given stack slot.
static bool return_through(struct cursor *c, uintptr_t slot, bool has_frame_pointer) {
  struct registers *r = &c->registers;
  if (has_frame_pointer) {
    r->value[REG_FP] = slot + WORD - (uintptr_t)c->rule.cfa_offset;
    r->known |= 1u << REG_FP;
    return cursor_step(c) == STEPPED;
  }
  r->value[REG_SP] = slot + WORD;
  r->known = 1u << REG_SP | 1u << REG_PC;
  c->returning = true;
  return memory_word(c->memory, slot, &r->value[REG_PC]);
}

// JIT compilers keep frame pointers, so that their own debuggers can walk the stack.
static bool follow_frame_pointer(struct cursor *c) {
  struct registers *r = &c->registers;
  uintptr_t frame = r->value[REG_FP], next, pc;
  if (!(r->known >> REG_FP & 1) || frame - r->value[REG_SP] > SEARCH_BYTES || !memory_word(c->memory, frame, &next) ||
      !memory_word(c->memory, frame + WORD, &pc) || link_to(pc, 0) == NO_CALL)
    return false;
  r->value[REG_FP] = next, r->value[REG_SP] = frame + 2 * WORD, r->value[REG_PC] = pc;
  r->known = 1u << REG_FP | 1u << REG_SP | 1u << REG_PC;
  c->returning = true;
  return true;
}

bool cursor_search(struct cursor *c, enum step failure) {
  const struct rule *rule = &c->rule;
  if (!rule->module && follow_frame_pointer(c)) return true;
  bool has_frame_pointer = failure == NO_REGISTER && rule->kind == RULE_PLAIN && rule->cfa_register == REG_FP;
  uintptr_t start = rule->kind == RULE_NONE ? 0 : rule->pc - rule->from_start;
  uintptr_t first = c->registers.value[REG_SP] + (has_frame_pointer ? fixed_size(rule) & -(uintptr_t)WORD : 0), address;
  uintptr_t last = first + (rule->module ? SEARCH_BYTES : 0);
  bool passed_over = false; // a sound chain whose call seemed to go elsewhere
  int candidates = 0;
  for (uintptr_t slot = first; slot <= last && candidates < MAX_CANDIDATES && memory_word(c->memory, slot, &address); slot += WORD) {
    // The caller's library may be one that no sample has met yet.
    if (address < PAGE || !(slot == first ? module_find : module_find_seen)(address - 1)) continue;
    candidates++;
    enum link link = link_to(address, start);
    struct cursor caller = *c;
    if (link == NO_CALL || !return_through(&caller, slot, has_frame_pointer)) continue;
    if (!chain_holds(caller, link == CERTAIN_CALL ? 0 : start)) continue;
    if (link == OTHER_CALL && !(has_frame_pointer && slot == first)) {
      passed_over = true;
      continue;
    }
    if (link == POSSIBLE_CALL && passed_over) return false;
    *c = caller;
    return true;
  }
  return false;
}
