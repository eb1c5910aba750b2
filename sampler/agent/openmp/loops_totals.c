// The totals of each loop, which stand in for the chunks that the journal has no room for.
#include "openmp/loops.h"

#ifdef HPCIMB_TRACING
#include "base/clock.h"
#include "core/journal.h"
#include "core/output/output.h"
#include "openmp/loops_table.h"
#include "openmp/parallel.h"
#include "wrap/wrap.h"

struct loop_totals *loop_totals_find(struct loop_table *b, const struct member *m, const struct loop *loop,
                                     const void *caller) {
  uint32_t context = m->region ? m->region->loops.context : 0;
  uintptr_t depth = (m->region ? self->link : 0) - (uintptr_t)__builtin_frame_address(0);
  size_t at = hash_slot((uintptr_t)caller ^ (uint64_t)context << 32 ^ depth << 16, LOOP_SLOT_BITS);
  for (; b->slots[at %= COUNT(b->slots)]; at++) {
    struct loop_totals *totals = &b->totals[b->slots[at] - 1];
    if (totals->caller == caller && totals->context == context && totals->depth == depth &&
        totals->asked.kind == loop->kind && (totals->asked.chunk == loop->chunk || !(loop->flags & LOOP_AT_RUNTIME)))
      return totals;
  }
  if (b->loop_count == MAX_LOOPS) return NULL;
  // The body is not on the stack once it has returned, or made a tail call.
  bool left = m->region && (caller == m->region->team.body || in_agent(caller));
  uint32_t site = journal_site(self, left ? m->region->team.body : NULL);
  if (!site) return NULL;
  struct loop_totals *totals = &b->totals[b->loop_count];
  totals->caller = caller;
  totals->context = context;
  totals->depth = depth;
  totals->site = site;
  totals->asked = totals->loop = *loop;
  b->slots[at] = (uint16_t)++b->loop_count;
  return totals;
}

static void keep_slow(struct loop_totals *totals, struct slow_chunk chunk) {
  unsigned at = SLOWEST - 1;
  for (; at && totals->slowest[at - 1].length < chunk.length; at--) totals->slowest[at] = totals->slowest[at - 1];
  totals->slowest[at] = chunk;
  totals->least_slow = totals->slowest[SLOWEST - 1].length;
}

// spread divides a chunk's time among the bins that it covers. The whole loop is from 0 to 2^64.
static void spread(nanos *bins, uint64_t from, uint64_t to, nanos length) {
  const uint64_t width = UINT64_MAX / BINS + 1;
  nanos rest = length;
  for (uint64_t at = from; at / width < to / width; at += width - at % width) {
    uint64_t fraction = (width - at % width) / (((to - from) >> 32) + 1); // out of 2^32
    nanos part = (nanos)((unsigned __int128)length * fraction >> 32);
    bins[at / width] += part;
    rest -= part;
  }
  bins[to / width] += rest;
}

void loop_totals_add(const struct member *m, nanos length) {
  struct loop_totals *totals = m->totals;
  totals->chunks++;
  totals->iterations += m->size;
  totals->busy += length;
  totals->overhead += m->began - m->asked;
  if (!m->size) return;
  if (length > totals->least_slow)
    keep_slow(totals, (struct slow_chunk){m->began, length, m->loop.first + m->index * m->loop.step, m->size, m->cpu});
  spread(totals->bins, m->index * m->share, (m->index + m->size) * m->share, length);
}

static void write_loop(const struct thread *t, unsigned number) {
  const struct loop_totals *totals = &loops_of(t)->totals[number];
  journal_begin_entry(t, STREAM_LOOPS, ENTRY_TOTALS);
  output_numbers(NUMBERS(number, LOOP_NUMBERS(totals, &totals->loop, totals->team), totals->led, totals->space));
  output_numbers(NUMBERS(totals->chunks, totals->iterations, (uint64_t)totals->busy, (uint64_t)totals->overhead));
  for (unsigned i = 0; i < BINS; i++) output_number((uint64_t)totals->bins[i]);
  for (const struct slow_chunk *c = totals->slowest; c < totals->slowest + SLOWEST; c++)
    output_numbers(NUMBERS((uint64_t)c->began, (uint64_t)c->length, c->first, c->size, c->cpu));
  output_end();
}

// A thread that is still in a loop may be read a chunk out of step; later totals replace these.
void loops_write_totals(struct thread *t, bool final) {
  struct loop_table *b = loops_of(t);
  if (!b || !t->account.open) return;
  nanos now = clock_now();
  if (!final && now < b->next_totals) return;
  b->totals_every += b->totals_every / 2 + SECOND / 4;
  b->next_totals = now + b->totals_every;
  journal_drain(t); // the sites come first
  for (unsigned i = 0; i < b->loop_count; i++)
    if (b->totals[i].folded) write_loop(t, i);
  if (b->lost) {
    journal_begin_entry(t, STREAM_LOOPS, ENTRY_LOST);
    output_number(b->lost);
    output_end();
  }
}
#endif
