#include "mpi/totals.h"

#include "base/text.h"
#include "core/output/output.h"
#include "mpi/communicators.h"
#include "mpi/recorder.h"

enum {
  // A program may make a communicator for each step. Beyond so many totals, new ones are for no communicator.
  MOST_BY_COMMUNICATOR = 1024,
  ALLOWANCE_SHARE = 16, // totals may take this part of what calls may
  TOTAL_BYTES = 18,     // about what one takes in the file
};

void totals_describe(struct recorder *r, struct communicator *m) {
  if (m->described_by == r->totals.serial || r->totals.count >= MOST_BY_COMMUNICATOR) return;
  m->described_by = r->totals.serial;
  size_t length = text_length(m->name);
  r->window.unreported += journal_write(r->thread, STREAM_MPI, ENTRY_COMMUNICATOR,
                                        NUMBERS(m->id, (uint64_t)m->members, (uint64_t)m->member, length), m->name,
                                        length);
}

// index_of returns where a total is listed, or else would be.
static uint16_t *index_of(struct totals_table *table, uintptr_t place, uint16_t function, uint64_t communicator) {
  for (size_t i = hash_slot(hash_more(place, function) ^ communicator, TOTAL_BITS);; i++) {
    uint16_t *index = &table->index[i % COUNT(table->index)];
    if (!*index) return index;
    const struct call_total *t = &table->list[*index - 1];
    if (t->place == place && t->function == function && t->communicator == communicator) return index;
  }
}

struct call_total *totals_find(const struct call *c, struct known_stack *stack, uint64_t communicator) {
  static uint32_t serials;
  struct totals_table *table = &c->recorder->totals;
  unsigned count = table->count;
  uint16_t function = c->function->number, *index = index_of(table, stack->place, function, communicator);
  if (!*index && count >= MOST_BY_COMMUNICATOR) {
    communicator = 0;
    index = index_of(table, stack->place, function, communicator);
  }
  if (!*index && count == MAX_TOTALS) return &table->uncounted;
  if (!*index) {
    uint32_t site = stack->site ? stack->site : sites_record(c->recorder->thread, NULL, *c->target);
    if (!stack->site) c->recorder->window.unreported += SITE_BYTES;
    table->list[count] = (struct call_total){communicator, 0, 0, stack->place, site, ++serials, function, 0};
    if (!count) table->serial = serials;
    if (communicator) totals_describe(c->recorder, c->communicator);
    *index = (uint16_t)(count + 1);
    atomic_store_explicit(&table->count, count + 1, memory_order_release);
  }
  return stack->memo = &table->list[*index - 1];
}

static void write_puzzles(struct thread *t, struct totals_table *table) {
  uint64_t counts[PUZZLES], sum = 0;
  for (int i = 0; i < PUZZLES; i++) {
    counts[i] = table->not_understood[i];
    sum += counts[i];
  }
  if (sum == table->puzzles_written) return;
  table->puzzles_written = sum;
  table->bytes_written += TOTAL_BYTES;
  journal_begin_entry(t, STREAM_MPI, ENTRY_NOT_UNDERSTOOD);
  output_numbers(counts, PUZZLES);
  output_end();
}

void totals_write(struct thread *t, bool final) {
  enum { AT_ONCE = 256 }; // in a record
  struct totals_table *table = &recorder_of(t)->totals;
  uint64_t allowance = windows_allowance(recorder_of(t)->window.all, clock_now());
  if (!final && table->bytes_written > allowance / ALLOWANCE_SHARE) return;
  unsigned held = 0;
  for (struct call_total *s = table->list, *end = s + table->count; s < end; s++) {
    uint64_t calls = s->calls, bytes = MIN(s->bytes, (uint64_t)INT64_MAX - 1);
    if (calls + bytes == s->written) continue;
    s->written = calls + bytes;
    table->bytes_written += TOTAL_BYTES;
    if (held) output_entry(ENTRY_TOTAL);
    else journal_begin_entry(t, STREAM_MPI, ENTRY_TOTAL);
    output_numbers(NUMBERS(s->function, s->site, s->communicator, calls, bytes));
    held = (held + 1) % AT_ONCE;
    if (!held) output_end();
  }
  if (held) output_end();
  write_puzzles(t, table);
}
