// A region belongs to the innermost function that was on the stack when it began, and still is. That
// need not be the one that called the agent, which may be a helper. A frame is known by where its
// return address lies and by what that is, so a stack that was seen before is recognised in a few loads.
#include "core/scratch.h"
#include "core/threads.h"
#include "regions/table.h"

enum { WAYS = 8 }; // stacks that may differ only further out than the caller

struct request {
  struct origin_stack *origin;
  struct registers registers;
};

static void unwind(struct scratch *scratch, void *request) {
  const struct request *r = request;
  struct origin_stack *o = r->origin;
  struct memory memory = {.page = NO_PAGE};
  struct cursor c;
  cursor_begin(&c, &r->registers, &memory, &scratch->cache);
  while (o->depth < ORIGIN_FRAMES) {
    cursor_locate(&c);
    const struct module *m = modules[c.rule.module];
    uintptr_t pc = c.registers.value[REG_PC], stored;
    bool programs = c.registers.value[REG_SP] >= o->caller.sp;
    frame call = make_frame(c.rule.module, pc - 1 - m->bias, false);
    if (!c.rule.module || (programs && is_agent_code(m, pc)) || cursor_step(&c) != STEPPED || !c.returning) break;
    if (!programs) continue;
    if (!memory_word(&memory, c.registers.value[REG_SP] - WORD, &stored) || stored != c.registers.value[REG_PC]) break;
    o->returns[o->depth].sp = c.registers.value[REG_SP];
    o->returns[o->depth].pc = stored;
    o->calls[o->depth++] = call;
  }
}

struct origin_stack *origin_find(struct named_table *b, uint32_t name, struct caller caller) {
  size_t first = hash_slot(caller.pc ^ caller.sp << 16 ^ (uint64_t)name << 40, ORIGIN_BITS);
  struct origin_stack *o = NULL;
  for (size_t i = 0; i < WAYS; i++) {
    o = &b->origins[(first + i) % COUNT(b->origins)];
    if (origin_is(o, name, caller)) return o;
    if (!o->caller.pc) break;
  }
  for (size_t i = 0; o->caller.pc && i < WAYS; i++) {
    o = &b->origins[(first + b->evictions++ % WAYS) % COUNT(b->origins)];
    if (!o->users) break;
  }
  if (o->users) return NULL;
  o->caller = caller;
  o->name = (uint16_t)name;
  o->depth = o->owner = 0;
  o->closed = false;
  struct request request;
  request.origin = o;
  registers_here(&request.registers);
  scratch_call(unwind, &request);
  return o;
}

void origin_close(struct origin_stack *o, uintptr_t sp) {
  struct memory memory = {.page = NO_PAGE}; // a coroutine's stack may be gone
  o->closed = true;
  for (uint8_t i = 0; i < o->depth; i++) {
    uintptr_t stored;
    if (o->returns[i].sp < sp || !memory_word(&memory, o->returns[i].sp - WORD, &stored) || stored != o->returns[i].pc)
      continue;
    o->owner = i;
    o->depth = i + 1; // the rest need not be compared again
    return;
  }
}

// opening_call returns where a frame opened a region, or 0 if it did not. Past all
// the known frames, the first that lies further out is taken to have done so.
static frame opening_call(const struct origin_stack *o, const struct passed_frame *passed) {
  unsigned depth = MIN(o->depth, (unsigned)ORIGIN_FRAMES);
  for (unsigned i = o->owner; i < depth; i++) {
    if (o->returns[i].sp > passed->sp) return 0;
    if (o->returns[i].sp == passed->sp && o->returns[i].pc == passed->pc) return o->calls[i];
  }
  return passed->sp > (depth ? o->returns[depth - 1].sp : o->caller.sp) ? passed->start : 0;
}

unsigned named_frames(const struct thread *t, const struct passed_frame *passed, uint64_t *placed, frame *frames) {
  const struct named_table *b = named_of(t);
  unsigned count = 0;
  for (unsigned i = b ? b->count : 0; i-- > 0;) {
    unsigned place = b->order[i];
    const struct instance *r = &b->running[place];
    const struct origin_stack *o = r->origin;
    // A team inherits what its opener began outside the parallel region, and nothing else.
    if (*placed >> place & 1 || !o || r->link != passed->link || has_ended(r)) continue;
    frame call = opening_call(o, passed), name = make_frame(MODULE_MARKER, NAME_MARKERS + o->name, false);
    if (!call) continue;
    *placed |= (uint64_t)1 << place;
    bool repeated = false;
    for (unsigned j = 1; j < count; j += 2) repeated |= frames[j] == name;
    if (!repeated) {
      frames[count++] = call;
      frames[count++] = name;
    }
  }
  return count;
}
