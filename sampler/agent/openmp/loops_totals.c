// The totals of each loop, which stand in for the chunks that the journal has no room for.
#include "openmp/loops.h"

#ifdef HPCIMB_TRACING
#include "base/bare.h"
#include "core/journal.h"
#include "core/output/output.h"
#include "openmp/loops_table.h"
#include "openmp/parallel.h"
#include "wrap/wrap.h"

struct tally *tally_find(struct loop_table *b, const struct member *m, const struct loop *loop, const void *caller) {
  uint32_t context = m->region ? m->region->loops.context : 0;
  uintptr_t depth = (m->region ? self->link : 0) - (uintptr_t)__builtin_frame_address(0);
  size_t at = hash_slot((uintptr_t)caller ^ (uint64_t)context << 32 ^ depth << 16, TALLY_SLOT_BITS);
  for (; b->slots[at %= COUNT(b->slots)]; at++) {
    struct tally *y = &b->tallies[b->slots[at] - 1];
    if (y->caller == caller && y->context == context && y->depth == depth && y->asked.kind == loop->kind &&
        (y->asked.chunk == loop->chunk || !(loop->flags & LOOP_AT_RUNTIME)))
      return y;
  }
  if (b->tally_count == MAX_TALLIES) return NULL;
  // The body is not on the stack once it has returned, or made a tail call.
  bool left = m->region && (caller == m->region->team.body || in_agent(caller));
  uint32_t site = journal_site(self, left ? m->region->team.body : NULL);
  if (!site) return NULL;
  struct tally *y = &b->tallies[b->tally_count];
  y->caller = caller, y->context = context, y->depth = depth, y->site = site, y->asked = y->loop = *loop;
  b->slots[at] = (uint16_t)++b->tally_count;
  return y;
}

static void keep_slow(struct tally *y, struct slow_chunk chunk) {
  unsigned at = SLOWEST - 1;
  for (; at && y->slowest[at - 1].length < chunk.length; at--) y->slowest[at] = y->slowest[at - 1];
  y->slowest[at] = chunk;
  y->least_slow = y->slowest[SLOWEST - 1].length;
}

// spread divides a chunk's time among the bins that it covers. The whole loop is from 0 to 2^64.
static void spread(nanos *bins, uint64_t from, uint64_t to, nanos length) {
  const uint64_t width = UINT64_MAX / BINS + 1;
  nanos rest = length;
  for (uint64_t at = from; at / width < to / width; at += width - at % width) {
    uint64_t fraction = (width - at % width) / (((to - from) >> 32) + 1); // out of 2^32
    nanos part = (nanos)((unsigned __int128)length * fraction >> 32);
    bins[at / width] += part, rest -= part;
  }
  bins[to / width] += rest;
}

void tally_chunk(const struct member *m, nanos length) {
  struct tally *y = m->tally;
  y->chunks++, y->iterations += m->size, y->busy += length, y->overhead += m->began - m->asked;
  if (!m->size) return;
  if (length > y->least_slow)
    keep_slow(y, (struct slow_chunk){m->began, length, m->loop.first + m->index * m->loop.step, m->size, m->cpu});
  spread(y->bins, m->index * m->share, (m->index + m->size) * m->share, length);
}

static void write_tally(const struct thread *t, unsigned number) {
  const struct tally *y = &loops_of(t)->tallies[number];
  const uint64_t head[] = {number,
                           LOOP_NUMBERS(y, &y->loop, y->team),
                           y->led,
                           y->space,
                           y->chunks,
                           y->iterations,
                           (uint64_t)y->busy,
                           (uint64_t)y->overhead};
  journal_begin_entry(t, STREAM_LOOPS, ENTRY_TOTALS);
  for (size_t i = 0; i < COUNT(head); i++) output_number(head[i]);
  for (unsigned i = 0; i < BINS; i++) output_number((uint64_t)y->bins[i]);
  for (const struct slow_chunk *c = y->slowest; c < y->slowest + SLOWEST; c++)
    output_number((uint64_t)c->began), output_number((uint64_t)c->length), output_number(c->first),
        output_number(c->size), output_number(c->cpu);
  output_end();
}

// A thread that is still in a loop may be read a chunk out of step; later totals replace these.
void loops_write_totals(struct thread *t, bool final) {
  struct loop_table *b = loops_of(t);
  if (!b || !t->ledger.open) return;
  nanos now = clock_now();
  if (!final && now < b->next_totals) return;
  b->totals_every += b->totals_every / 2 + SECOND / 4;
  b->next_totals = now + b->totals_every;
  journal_drain(t); // the sites come first
  for (unsigned i = 0; i < b->tally_count; i++)
    if (b->tallies[i].folded) write_tally(t, i);
  if (b->lost) journal_begin_entry(t, STREAM_LOOPS, ENTRY_LOST), output_number(b->lost), output_end();
}
#endif
