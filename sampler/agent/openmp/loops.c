#include "openmp/loops.h"

#ifdef HPCIMB_TRACING
#include <errno.h>
#include <sched.h>

#include "base/arena.h"
#include "base/clock.h"
#include "core/feature.h"
#include "core/journal.h"
#include "core/threads.h"
#include "openmp/loops_table.h"
#include "openmp/parallel.h"
#include "openmp/runtime.h"

enum {
  // Budgets of a thread, in chunks of about 10 bytes. One busy loop leaves room for the others.
  LOOP_BUDGET = 1 << 16,
  THREAD_BUDGET = 1 << 18,
  VISIT_COST = 4,
  CHUNK_ROOM = 8 * NUMBER_SIZE, // for a chunk's entry, and the end's
};

// Finding a region's callers takes microseconds, so one that is opened again sooner than this, at
// the same depth of the stack, is taken to have the same ones.
#define CONTEXT_LIFE (500 * MICROSECOND)

static struct loop_table *own_table(void) {
  struct thread *t = self;
  return t && journal_wanted(STREAM_LOOPS) ? thread_table(t, STREAM_LOOPS, sizeof(struct loop_table)) : NULL;
}

static void forget(struct thread *t, bool forked) {
  (void)forked;
  if (loops_of(t)) arena_clear(loops_of(t), sizeof(struct loop_table));
}

static void write_last_totals(struct thread *t) { loops_write_totals(t, true); }

FEATURE(loops, .thread_start = forget, .account_update = loops_write_totals, .account_close = write_last_totals);

struct member *loops_member(void) {
  struct loop_table *b = own_table();
  return b && b->depth < COUNT(b->members) ? &b->members[b->depth] : NULL;
}

static uint64_t steps(uint64_t distance, uint64_t step) {
  if (step == 1) return distance;
  if ((int64_t)step < 0) {
    distance = -distance;
    step = -step;
  }
  return distance ? (distance - 1) / step + 1 : 0;
}

struct loop loop_between(enum schedule kind, unsigned flags, uint64_t chunk, uint64_t first, uint64_t end,
                         uint64_t step, bool runs) {
  return (struct loop){kind, flags, chunk, first, step ? step : 1, runs && step ? steps(end - first, step) : 0};
}

// spend_budget reports whether the open visit is still journalled. Once an entry is left out, so is the rest of the
// loop.
static bool spend_budget(struct member *m, unsigned cost) {
  struct loop_table *b = loops_of(self);
  struct loop_totals *totals = m->totals;
  if (totals->folded || totals->entries + cost > LOOP_BUDGET || b->entries + cost > THREAD_BUDGET) {
    totals->folded = true;
    return false;
  }
  totals->entries += cost;
  b->entries += cost;
  return true;
}

// PUT adds an entry to the member's batch.
#define PUT(m, entry, ...) \
  hold(m, encode_entry(m->batch + m->held, entry, NUMBERS((uint64_t)(m - loops_of(self)->members), __VA_ARGS__)))

static void hold(struct member *m, const uint8_t *end) { m->held = (size_t)(end - m->batch); }

static void send_batch(struct member *m) {
  if (m->held && !journal_write_batch(self, STREAM_LOOPS, m->batch, m->held)) m->totals->folded = true;
  m->held = 0;
}

static void resolve_schedule(struct loop *loop, const struct runtime *runtime) {
  enum { MONOTONIC = 1u << 31 };
  unsigned kind = UNKNOWN_SCHEDULE;
  int chunk = 0;
  runtime->schedule(&kind, &chunk);
  kind &= ~MONOTONIC;
  loop->kind = kind <= AUTO ? (enum schedule)kind : UNKNOWN_SCHEDULE;
  loop->chunk = (uint64_t)MAX(chunk, 0);
  loop->flags |= LOOP_AT_RUNTIME;
}

void visit_begin(struct member *m, enum loop_api api, struct loop loop, const void *caller, nanos now) {
  struct loop_table *b = loops_of(self);
  if (m->api) {
    m->loop.flags |= LOOP_CANCELLED;
    visit_end(m, now);
  }
  m->stretch = 0;
  if (now < settings.begin) return;
  const struct runtime *runtime = runtime_of(m->region ? m->region->opened_by : m->call);
  if (!runtime) return;
  unsigned team = (unsigned)runtime->team_size();
  if (!m->region && team > 1) return; // opened by a call that is not wrapped
  if (loop.kind == AT_RUNTIME) resolve_schedule(&loop, runtime);
  struct loop_totals *totals = loop_totals_find(b, m, &loop, caller);
  if (!totals) {
    b->lost++;
    return;
  }
  if (!totals->used) {
    totals->used = true;
    if (api == KMP_API || runtime->libomp) totals->loop.flags |= LOOP_LIBOMP;
    if (!(loop.flags & LOOP_HIDDEN)) now = clock_fast(); // finding the site was no part of the loop
  }
  loop.flags |= totals->loop.flags & LOOP_LIBOMP;
  if (loop.count > totals->loop.count) {
    totals->loop.first = loop.first;
    totals->loop.step = loop.step;
    totals->loop.count = loop.count;
  }
  if (!m->region || m->region->team.owner == self) {
    loop.flags |= LOOP_LEADER;
    totals->led++;
    totals->space += loop.count;
  }
  totals->team = MAX(totals->team, team);
  m->api = api;
  m->loop = loop;
  m->totals = totals;
  m->in_chunk = false;
  m->began = now;
  m->share = UINT64_MAX / MAX(loop.count, 1u);
  if (!spend_budget(m, VISIT_COST)) return;
  uint64_t region = m->region ? m->region->loops.number : 0;
  PUT(m, ENTRY_VISIT, (uint64_t)(totals - b->totals), LOOP_NUMBERS(totals, &loop, team), region, (uint64_t)now);
}

// end_chunk returns the instant at which the thread stopped working.
static nanos end_chunk(struct member *m, nanos now) {
  if (!m->in_chunk) return m->began;
  now = MAX(now, m->began);
  loop_totals_add(m, now - m->began);
  if (!spend_budget(m, 1)) return now;
  PUT(m, ENTRY_CHUNK, m->index, m->size, m->cpu, (uint64_t)(m->began - m->asked), (uint64_t)(now - m->began));
  // Long chunks go at once, in case the program is killed.
  if (m->held > sizeof m->batch - CHUNK_ROOM || now - m->began > MILLISECOND) send_batch(m);
  return now;
}

static unsigned current_cpu(void) {
  int saved = errno, cpu = sched_getcpu();
  errno = saved;
  return (unsigned)MAX(cpu, 0);
}

void visit_chunk(struct member *m, nanos asked, uint64_t first, uint64_t end) {
  nanos now = clock_fast();
  bool may_have_moved = !m->in_chunk || now - m->began > MICROSECOND; // a move to another CPU takes longer
  m->asked = end_chunk(m, asked);
  m->began = MAX(now, m->asked);
  m->in_chunk = true;
  if (may_have_moved) m->cpu = current_cpu();
  m->index = MIN(steps(first - m->loop.first, m->loop.step), m->loop.count);
  m->size = MIN(steps(end - first, m->loop.step), m->loop.count - m->index);
}

void visit_end(struct member *m, nanos asked) {
  end_chunk(m, asked);
  bool cancelled = m->loop.flags & LOOP_CANCELLED;
  if (cancelled) m->totals->loop.flags |= LOOP_CANCELLED;
  if (!m->totals->folded) PUT(m, ENTRY_END, cancelled);
  send_batch(m);
  m->api = NO_API;
  m->skipped = 0;
}

void visit_stretch(struct member *m, const void *caller) {
  nanos began = m->stretch;
  if (!m->region || !began) return;
  nanos now = clock_fast();
  visit_begin(m, GOMP_API, (struct loop){.flags = LOOP_HIDDEN, .step = 1}, caller, began);
  if (!m->api) return;
  m->asked = began;
  m->in_chunk = true;
  m->index = m->size = 0;
  m->cpu = current_cpu();
  visit_end(m, now);
}

void loops_open(struct region *r) {
  static _Atomic uint64_t blocks;
  enum { BLOCK = 4096 }; // numbers that a thread takes at once
  struct loop_table *b = own_table();
  if (!r) return;
  r->loops.combined.kind = UNKNOWN_SCHEDULE;
  if (!b) return;
  if (b->regions % BLOCK == 0) b->regions = blocks++ * BLOCK;
  r->loops.number = ++b->regions;
  uintptr_t key = r->team.opener.value[REG_SP];
  struct context *c = &b->contexts[hash_slot((uintptr_t)r->team.body ^ key << 20, CONTEXT_BITS)];
  nanos now = clock_fast();
  if (c->body != r->team.body || c->key != key || now - c->found > CONTEXT_LIFE)
    *c = (struct context){r->team.body, key, journal_known_site(self, NULL), now};
  r->loops.context = c->site;
}

void loops_combine(struct region *r, enum schedule kind, long first, long end, long step, long chunk) {
  if (r)
    r->loops.combined = loop_between(kind, 0, (uint64_t)chunk, (uint64_t)first, (uint64_t)end, (uint64_t)step,
                                     step > 0 ? first < end : first > end);
}

unsigned loops_join(const struct region *r, bool may_hide_loops) {
  struct loop_table *b = own_table();
  if (!b) return 0;
  b->depth++;
  if (b->depth < COUNT(b->members)) {
    struct member *m = &b->members[b->depth];
    m->region = r;
    m->skipped = 0;
    m->held = 0;
    m->api = NO_API;
    m->doacross = m->in_gomp = false;
    m->combined = r->loops.combined.kind;
    m->stretch = may_hide_loops ? clock_fast() : 0;
  }
  return b->depth - 1;
}

void loops_leave(unsigned depth) {
  struct member *m = loops_member();
  if (m && m->api) {
    m->loop.flags |= LOOP_CANCELLED;
    visit_end(m, clock_fast());
  }
  if (m && m->region) visit_stretch(m, m->region->team.body);
  if (own_table()) loops_of(self)->depth = depth;
}
#endif
