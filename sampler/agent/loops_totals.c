// The totals of each loop, which stand in for the chunks that the journal has no room for.
#include "loops.h"

#ifdef HPCIMB_TRACING
#include "bare.h"
#include "journal.h"
#include "loops_book.h"
#include "output.h"

struct tally *tally_find(struct loop_book *b, const struct member *m, const struct loop *loop, const void *caller) {
  uint32_t context = m->region ? m->region->loops.context : 0;
  uintptr_t depth = (m->region ? self->link : 0) - (uintptr_t)__builtin_frame_address(0);
  size_t at = ((uintptr_t)caller ^ (uint64_t)context << 32 ^ depth << 16) * 0x9e3779b97f4a7c15 >> 40;
  for (; b->slots[at %= COUNT(b->slots)]; at++) {
    struct tally *y = &b->tallies[b->slots[at] - 1];
    if (y->caller == caller && y->context == context && y->depth == depth && y->asked.kind == loop->kind &&
        (y->asked.chunk == loop->chunk || !(loop->flags & LOOP_AT_RUNTIME)))
      return y;
  }
  if (b->tally_count == MAX_TALLIES) return NULL;
  // The body is not on the stack once it has returned, or made a tail call.
  extern const char __ehdr_start[] __attribute__((visibility("hidden"))), __etext[] __attribute__((visibility("hidden")));
  bool left = m->region && (caller == m->region->body || ((const char *)caller >= __ehdr_start && (const char *)caller < __etext));
  uint32_t site = journal_site(self, left ? m->region->body : NULL);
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

void tally_chunk(const struct member *m, nanos length) {
  struct tally *y = m->tally;
  y->chunks++, y->iterations += m->size, y->busy += length, y->overhead += m->began - m->asked;
  if (!m->size) return;
  if (length > y->least_slow) keep_slow(y, (struct slow_chunk){m->began, length, m->loop.first + m->index * m->loop.step, m->size, m->cpu});
  double from = (double)m->index * m->bin_scale, to = from + (double)m->size * m->bin_scale;
  unsigned bin = MIN((unsigned)from, BINS - 1u);
  if (to <= bin + 1) {
    y->bins[bin] += (double)length;
    return;
  }
  for (double rate = (double)length / (to - from); bin < BINS && bin < to; bin++) y->bins[bin] += rate * (MIN(to, bin + 1) - MAX(from, bin));
}

size_t encode_loop(uint8_t *to, const struct tally *tally, const struct loop *loop, unsigned team) {
  const uint64_t numbers[] = {tally->site, loop->flags, loop->kind, loop->chunk, team, loop->first, loop->step, loop->count};
  size_t size = 0;
  for (size_t i = 0; i < COUNT(numbers); i++) size += encode_number(to + size, numbers[i]);
  return size;
}

static void begin_entry(const struct thread *t, enum loop_entry entry) {
  output_begin(RECORD_JOURNAL);
  output_number(t->ledger.entries.thread), output_number(STREAM_LOOPS), output_number(entry);
}

static void write_tally(const struct thread *t, unsigned number) {
  const struct tally *y = &t->loops->tallies[number];
  uint8_t loop[LOOP_SIZE];
  begin_entry(t, ENTRY_TOTALS);
  output_number(number), output_raw(loop, encode_loop(loop, y, &y->loop, y->team));
  output_number(y->led), output_number(y->space), output_number(y->chunks), output_number(y->iterations);
  output_number((uint64_t)y->busy), output_number((uint64_t)y->overhead);
  for (unsigned i = 0; i < BINS; i++) output_number((uint64_t)y->bins[i]);
  for (const struct slow_chunk *c = y->slowest; c < y->slowest + SLOWEST; c++)
    output_number((uint64_t)c->began), output_number((uint64_t)c->length), output_number(c->first), output_number(c->size), output_number(c->cpu);
  output_end();
}

// A thread that is still in a loop may be read a chunk out of step; later totals replace these.
void loops_write_totals(struct thread *t, bool final) {
  struct loop_book *b = t->loops;
  if (!b || !t->ledger.open) return;
  nanos now = clock_now();
  if (!final && now < b->next_totals) return;
  b->totals_every += b->totals_every / 2 + SECOND / 4;
  b->next_totals = now + b->totals_every;
  journal_drain(t); // the sites come first
  for (unsigned i = 0; i < b->tally_count; i++)
    if (b->tallies[i].folded) write_tally(t, i);
  if (b->lost) begin_entry(t, ENTRY_LOST), output_number(b->lost), output_end();
}
#endif
