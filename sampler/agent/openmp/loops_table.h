// What a thread remembers of its loops.
#pragma once
#ifdef HPCIMB_TRACING
#include "core/threads.h"
#include "openmp/parallel.h"

// internal/journal/loops/decode.go has the fields.
enum { STREAM_LOOPS = 0 };
enum loop_entry { ENTRY_VISIT = 1, ENTRY_CHUNK, ENTRY_END, ENTRY_TOTALS, ENTRY_LOST };

enum {
  MAX_LOOPS = 1024, // loops of one thread, by context and schedule; untouched ones take no memory
  LOOP_SLOT_BITS = 11,
  BINS = 64,
  SLOWEST = 10,
  CONTEXT_BITS = 8,
};

struct slow_chunk {
  nanos began, length;
  uint64_t first, size, cpu;
};

// Everything that a thread did in one loop, journalled or not.
struct loop_totals {
  const void *caller;
  uint32_t context, site, team;
  uintptr_t depth; // of the stack, which tells apart most callers within a region
  struct loop asked, loop; // as the program gave it; as it ran, with the longest iteration space so far
  bool used, folded;
  uint64_t entries, chunks, iterations;
  uint64_t led, space; // the instances in which this thread led the team, and their iterations
  nanos busy, overhead, least_slow;
  struct slow_chunk slowest[SLOWEST];
  nanos bins[BINS]; // time by equal parts of the iteration space
};

struct loop_table {
  uint64_t entries, regions, lost;
  nanos next_totals, totals_every; // the observer's
  unsigned depth, loop_count;
  struct member members[MAX_REGIONS + 1];
  struct context {
    const void *body;
    uintptr_t key;
    uint32_t site;
    nanos found;
  } contexts[1 << CONTEXT_BITS];
  uint16_t slots[1 << LOOP_SLOT_BITS]; // a half-empty hash table of indices into totals, counted from 1
  struct loop_totals totals[MAX_LOOPS];
};

// LOOP_NUMBERS are what names a loop in the journal.
#define LOOP_NUMBERS(totals, loop, team) \
  (totals)->site, (loop)->flags, (loop)->kind, (loop)->chunk, team, (loop)->first, (loop)->step, (loop)->count

// loop_totals_find returns NULL if there is no room for another loop.
struct loop_totals *loop_totals_find(struct loop_table *b, const struct member *m, const struct loop *loop,
                                     const void *caller);

// loop_totals_add adds the member's open chunk.
void loop_totals_add(const struct member *m, nanos length);

static inline struct loop_table *loops_of(const struct thread *t) { return t->tables[STREAM_LOOPS]; }
#endif
