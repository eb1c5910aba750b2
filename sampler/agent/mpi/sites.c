#include "mpi/sites.h"

#include "base/copy.h"
#include "base/text.h"
#include "core/scratch.h"
#include "mpi/recorder.h"

enum {
  MOST_FRAMES = 128,   // stacks that differ only further out are taken for one
  MOST_IN_BUCKET = 64, // the stacks that have not been seen for longest go
  SITE_BYTES = 48,     // about what a new site and its frames add to the file
  LONGEST_STACK = (sizeof(struct known_stack) + 2 * MOST_FRAMES * WORD) / WORD,
};

struct stack_search {
  struct known_stack *stack;
  bool whole;
  struct registers registers;
};

// The bindings for Fortran and C++ are libraries such as libmpi_mpifh and libmpifort.
static bool is_binding(unsigned module) {
  return module && !modules[module]->program && text_after(base_name(modules[module]->path), "libmpi");
}

static void unwind(struct scratch *scratch, void *search) {
  const struct stack_search *s = search;
  struct known_stack *k = s->stack;
  struct memory memory = {.page = NO_PAGE};
  struct cursor c;
  c.returning = c.guessing = false;
  c.memory = &memory;
  c.cache = &scratch->cache;
  copy_bytes(&c.registers, &s->registers, sizeof c.registers);
  bool placed = false;
  while (k->depth < MOST_FRAMES) {
    cursor_locate(&c);
    uintptr_t sp = c.registers.value[REG_SP], stored;
    bool programs = sp >= k->caller.sp;
    if (programs && !placed) {
      k->place = c.registers.value[REG_PC];
      placed = !is_binding(c.rule.module);
    }
    if ((placed && !s->whole) || !c.rule.module || cursor_step(&c) != STEPPED || !c.returning) break;
    if (!programs) continue;
    uintptr_t at = c.registers.value[REG_SP] - WORD;
    if (at < sp || !memory_word(&memory, at, &stored) || stored != c.registers.value[REG_PC]) break;
    k->returns[k->depth].at = (const uintptr_t *)at;
    k->returns[k->depth++].pc = stored;
  }
}

uint32_t sites_record(const struct call *c) {
  c->recorder->window.unreported += SITE_BYTES;
  return journal_known_site(c->recorder->thread, *c->target);
}

static __attribute__((noinline)) struct known_stack *learn(const struct call *c, uint64_t circumstances,
                                                           struct known_stack **bucket) {
  struct sites *sites = &c->recorder->sites;
  if (sites->used + LONGEST_STACK > STACK_WORDS) zero_bytes(sites, offsetof(struct sites, words));
  struct known_stack *k = (struct known_stack *)&sites->words[sites->used];
  *k = (struct known_stack){*bucket, c->caller, circumstances, c->caller.pc, NULL, 0, 0};
  struct stack_search search;
  search.stack = k;
  search.whole = c->recorded;
  registers_here(&search.registers);
  scratch_call(unwind, &search);
  if (c->recorded) k->site = sites_record(c);
  sites->used += (sizeof *k + k->depth * sizeof *k->returns) / WORD;
  return *bucket = k;
}

// A site also has the named regions that are open and, in a team, the stack of the thread that opened that.
static inline uint64_t circumstances_of(const struct call *c) {
  const struct thread *t = c->recorder->thread;
  uint64_t known = (uint64_t)c->function->number * 2 + c->recorded;
  if (!c->recorded || (!t->inserter && !t->link)) return known;
  const struct team *team = linked_team(t->link);
  known = hash_more(known, (uint64_t)named_path(t) << 32);
  return team ? hash_more(hash_more(known, (uintptr_t)team->body), team->opener.value[REG_SP]) : known;
}

static inline bool is_stack(const struct known_stack *k, struct caller caller, uint64_t circumstances) {
  if (k->caller.pc != caller.pc || k->caller.sp != caller.sp || k->circumstances != circumstances) return false;
  for (unsigned i = 0; i < k->depth; i++) // each that fits vouches for the place of the next
    if (*k->returns[i].at != k->returns[i].pc) return false;
  return true;
}

HOT struct known_stack *sites_find(const struct call *c) {
  uint64_t circumstances = circumstances_of(c);
  uint64_t key = c->caller.pc ^ c->caller.sp << 16 ^ circumstances << 40;
  struct known_stack **bucket = &c->recorder->sites.buckets[hash_slot(key, STACK_BUCKET_BITS)], **link = bucket;
  for (unsigned passed = 0; *link; link = &(*link)->next) {
    struct known_stack *k = *link;
    if (++passed == MOST_IN_BUCKET) k->next = NULL;
    if (!is_stack(k, c->caller, circumstances)) continue;
    if (link == bucket) return k;
    *link = k->next;
    k->next = *bucket;
    return *bucket = k;
  }
  return learn(c, circumstances, bucket);
}
