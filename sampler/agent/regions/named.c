// An id holds a region's path and a number that is never used again. So a stale one matches
// nothing, and all that is kept of a yielded region is its id.
#include "base/arena.h"
#include "base/clock.h"
#include "base/copy.h"
#include "core/feature.h"
#include "core/pause.h"
#include "core/threads.h"
#include "regions/table.h"

enum {
  PATH_SHIFT = 50,
  ID_BLOCK = 1 << 16,                // a thread takes so many numbers at once
  MAX_REPEATING = MAX_RUNNING - 16,  // recursion, or a stop that is always missed, leaves room for other names
  YIELDED_BITS = 18,
  YIELDED_WAYS = 16,
};

// The common path of a start, and of a stop, makes no call.
#define HOT static inline __attribute__((always_inline))

static _Atomic uint64_t ids;

// swap_yielded replaces one entry among those where an id may be.
static __attribute__((noinline)) bool swap_yielded(uint64_t id, uint64_t from, uint64_t to) {
  static void *_Atomic table;
  _Atomic uint64_t *yielded = to ? arena_once(&table, sizeof *yielded << YIELDED_BITS) : table;
  size_t first = hash_slot(id, YIELDED_BITS);
  for (size_t i = 0; yielded && i < YIELDED_WAYS; i++) {
    _Atomic uint64_t *slot = &yielded[(first + i) % (1 << YIELDED_BITS)];
    uint64_t expected = from;
    if (*slot == from && atomic_compare_exchange_strong(slot, &expected, to)) return true;
  }
  return false;
}

HOT void take_off(struct named_table *b, unsigned index, nanos now) {
  unsigned place = b->order[index], count = b->count - 1;
  struct instance *r = &b->running[place];
  struct totals *totals = &b->totals[r->path];
  totals->instances--;
  if (!totals->instances) totals->time = stopwatch_stopped(totals->time, now);
  for (; index < count; index++) b->order[index] = b->order[index + 1];
  b->count = count;
  b->used &= ~((uint64_t)1 << place);
  r->id = 0;
  if (r->origin) r->origin->users--;
}

// clear_ended takes off the regions that other threads have ended, in the order in which they did.
static __attribute__((noinline)) void clear_ended(struct named_table *b) {
  b->has_ended = false;
  for (;;) {
    const struct instance *first = NULL;
    unsigned index = 0;
    for (unsigned i = 0; i < b->count; i++) {
      const struct instance *r = &b->running[b->order[i]];
      if (has_ended(r) && (!first || r->ended_at < first->ended_at)) {
        first = r;
        index = i;
      }
    }
    if (!first) return;
    take_off(b, index, first->ended_at);
  }
}

// own_table returns NULL in a thread that is not measured.
HOT struct named_table *own_table(void) {
  struct thread *t = self;
  if (!t) return NULL;
  struct named_table *b = atomic_load_explicit(&t->tables[STREAM_REGIONS], memory_order_relaxed);
  if (!b) {
    t->inserter = named_frames;
    b = thread_table(t, STREAM_REGIONS, sizeof *b);
  } else if (atomic_load_explicit(&b->has_ended, memory_order_relaxed)) {
    clear_ended(b);
  }
  return b;
}

HOT uint32_t enclosing_path(const struct thread *t, const struct named_table *b) {
  for (unsigned i = b ? b->count : 0; i-- > 0;) {
    const struct instance *r = &b->running[b->order[i]];
    if (r->link == t->link && !has_ended(r)) return r->path;
  }
  return t->link ? linked_team(t->link)->label : 0;
}

uint32_t named_path(const struct thread *t) { return enclosing_path(t, named_of(t)); }

HOT bool put_on(struct named_table *b, uint64_t id, struct origin_stack *origin) {
  uint32_t path = (uint32_t)(id >> PATH_SHIFT), count = b->count;
  struct totals *totals = &b->totals[path];
  if (count >= MAX_REPEATING && (totals->instances || count == MAX_RUNNING)) {
    const struct origin_stack *last = b->running[b->order[count - 1]].origin;
    bool recursive = totals->instances && last && origin && origin->caller.sp < last->caller.sp; // which loses no time
    b->faults[FAULT_DROPPED] += !recursive;
    return false;
  }
  unsigned place = (unsigned)__builtin_ctzll(~b->used);
  struct instance *r = &b->running[place];
  r->ended = 0;
  r->id = id;
  r->path = path;
  r->link = self->link;
  r->inherited = false;
  r->origin = origin;
  if (origin) origin->users++;
  b->used |= (uint64_t)1 << place;
  b->order[count] = (uint8_t)place;
  atomic_signal_fence(memory_order_release);
  b->count = count + 1;
  totals->instances++;
  if (totals->instances == 1) {
    nanos now = pause_measured(clock_fast());
    totals->time = stopwatch_started(totals->time, now);
  }
  return true;
}

static __attribute__((noinline)) void look_up(struct named_table *b, struct shortcut *s, struct name text,
                                              uint32_t parent, struct caller caller) {
  uint32_t path = path_of(parent, named_number(text.text, text.length)), name = paths[path].name;
  if (path == OTHER_PATH) b->faults[FAULT_UNNAMED]++;
  // [other regions] matches no text, so that each is looked up and counted.
  *s = (struct shortcut){name ? names_text(name) : (struct name){NULL, SIZE_MAX}, origin_find(b, name, caller),
                         (uint16_t)name, (uint16_t)parent, (uint16_t)path};
}

HOT uint64_t open_for(const char *text, size_t length, struct caller caller) {
  struct named_table *b = own_table();
  if (!b) return 0;
  length = MIN(length, (size_t)MAX_NAME);
  uint32_t parent = enclosing_path(self, b);
  size_t slot = hash_slot((caller.pc ^ caller.sp << 16) + name_ending(text, length), SHORTCUT_BITS);
  struct shortcut *s = &b->shortcuts[slot];
  bool known = s->origin && s->parent == parent && name_is(&s->text, text, length);
  if (__builtin_expect(!known || !origin_is(s->origin, s->name, caller), 0))
    look_up(b, s, (struct name){text, length}, parent, caller);
  if (b->next_id % ID_BLOCK == 0) b->next_id = atomic_fetch_add(&ids, ID_BLOCK) % ((uint64_t)1 << PATH_SHIFT);
  uint64_t id = (uint64_t)s->path << PATH_SHIFT | b->next_id++;
  b->totals[s->path].count += !pause_active();
  return put_on(b, id, s->origin) ? id : 0;
}

uint64_t named_open(const char *name, size_t length, struct caller caller) { return open_for(name, length, caller); }

uint64_t named_start(const char *name, size_t length) { return open_for(name, length, THIS_CALLER); }

HOT bool end_here(struct named_table *b, uint64_t id, uintptr_t sp) {
  for (unsigned i = b ? b->count : 0; i-- > 0;) {
    const struct instance *r = &b->running[b->order[i]];
    if (r->id != id) continue;
    take_off(b, i, pause_measured(clock_fast()));
    if (r->origin && !r->origin->closed) origin_close(r->origin, sp);
    return true;
  }
  return false;
}

// end_elsewhere leaves word for the thread on which a region runs.
static __attribute__((noinline)) bool end_elsewhere(uint64_t id) {
  for (const struct thread *t = first_thread; t; t = t->next) {
    struct named_table *b = named_of(t);
    for (unsigned place = 0; b && place < MAX_RUNNING; place++) {
      struct instance *r = &b->running[place];
      if (r->id != id || has_ended(r)) continue;
      r->ended_at = pause_measured(clock_fast());
      r->ended = id;
      b->has_ended = true;
      return true;
    }
  }
  return false;
}

static void count_fault(struct named_table *b, enum fault fault) {
  if (b) b->faults[fault]++;
}

void named_stop(uint64_t id) {
  struct named_table *b = own_table();
  if (id && !end_here(b, id, THIS_CALLER.sp) && !swap_yielded(id, id, 0) && !end_elsewhere(id))
    count_fault(b, FAULT_STRAY);
}

void named_yield(uint64_t id) {
  struct named_table *b = own_table();
  if (!id) return;
  if (!end_here(b, id, THIS_CALLER.sp) && !end_elsewhere(id)) count_fault(b, FAULT_STRAY);
  else if (!swap_yielded(id, 0, id)) count_fault(b, FAULT_DROPPED);
}

void named_resume(uint64_t id) {
  struct named_table *b = own_table();
  if (!id || !b) return;
  if (!swap_yielded(id, id, 0)) count_fault(b, FAULT_STRAY);
  else if (!put_on(b, id, origin_find(b, paths[id >> PATH_SHIFT].name, THIS_CALLER))) swap_yielded(id, 0, id);
}

// forget empties the table of a thread that is new. In the child of a fork, the regions run on.
static void forget(struct thread *t, bool forked) {
  struct named_table *b = named_of(t);
  if (!b) return;
  if (!forked) return arena_clear(b, sizeof *b);
  clear_ended(b);
  for (unsigned i = 0; i < FAULTS; i++) b->faults[i] = b->reported.faults[i] = 0;
  for (unsigned i = 0; i < MAX_RUNNING; i++) b->running[i].inherited = true;
  zero_bytes(b->reported.paths, path_count * sizeof *b->reported.paths);
  named_skip(t);
}

static void write_last_totals(struct thread *t) { named_write_totals(t, true); }

FEATURE(regions, .thread_start = forget, .announce = named_announce, .account_skip = named_skip,
        .account_write = named_write_totals, .account_close = write_last_totals);
