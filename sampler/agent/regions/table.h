// What the parts of named.h share.
#pragma once
#include "base/clock.h"
#include "base/names.h"
#include "core/threads.h"
#include "regions/named.h"

enum {
  MAX_PATHS = 8192,
  OTHER_PATH = 1,      // of the regions for which there is no name or path left
  ORIGIN_FRAMES = 8,   // Kokkos, unoptimised, opens a kernel five calls below the function that runs it
  ORIGIN_BITS = 10,
  SHORTCUT_BITS = 10,
  NAME_MARKERS = 1024, // a marker of this plus a name's number stands for a region
};

// A region's name, within a path or within none, which is 0.
struct path {
  uint16_t parent, name, depth;
};

extern struct path paths[MAX_PATHS];
extern _Atomic uint32_t path_count;

// path_of returns the path of a name within another. A name that is part of that already keeps its path.
uint32_t path_of(uint32_t parent, uint32_t name);

// The innermost frames of a stack from which regions are opened.
struct origin_stack {
  struct caller caller;
  uint16_t name;
  uint8_t depth, users;
  uint8_t owner; // the frames before this one are helpers, which return while the region runs
  bool closed;   // a region has ended, and shown the owner
  struct {
    uintptr_t sp, pc; // of the caller
  } returns[ORIGIN_FRAMES];
  frame calls[ORIGIN_FRAMES];
};

struct instance {
  volatile uint64_t id;
  volatile uint64_t ended; // the id again, once another thread has ended it
  volatile nanos ended_at;
  struct origin_stack *origin; // or NULL
  uintptr_t link;              // the thread's, at the start
  uint32_t path;
  bool inherited; // through a fork
};

// All that a start has looked up, for the next one like it.
struct shortcut {
  struct name text;
  struct origin_stack *origin; // NULL while this is empty
  uint16_t name, parent, path;
};

struct totals {
  volatile uint64_t count;
  volatile stopwatch time; // runs while any instance does
  uint32_t instances;      // running now
};

enum { STREAM_REGIONS = 2 };

// Files store them in this order.
enum fault { FAULT_STRAY, FAULT_DROPPED, FAULT_UNNAMED, FAULT_OPEN, FAULTS };

// Its pages are touched only as they are needed.
struct named_table {
  volatile unsigned count;
  volatile uint8_t order[MAX_RUNNING]; // the places in `running`, oldest first
  uint64_t used;                       // a bit for each place
  uint64_t next_id;
  _Atomic bool has_ended; // another thread has ended one
  volatile uint64_t faults[FAULTS];
  struct instance running[MAX_RUNNING];
  struct shortcut shortcuts[1 << SHORTCUT_BITS];
  struct totals totals[MAX_PATHS];
  struct origin_stack origins[1 << ORIGIN_BITS];
  unsigned evictions;

  struct { // the observer's own
    uint64_t faults[FAULTS];
    struct reported {
      uint64_t seen_count, count;
      nanos seen_time, time;
      bool defined;
    } paths[MAX_PATHS];
  } reported;
};

static inline struct named_table *named_of(const struct thread *t) { return t->tables[STREAM_REGIONS]; }

static inline bool has_ended(const struct instance *r) { return r->ended == r->id; }

// origin_is reports whether the calling thread's stack is a known one.
static inline bool origin_is(const struct origin_stack *o, uint32_t name, struct caller caller) {
  if (o->caller.pc != caller.pc || o->caller.sp != caller.sp || o->name != name) return false;
  for (unsigned i = 0; i < o->depth; i++) // each that fits vouches for the place of the next
    if (((const uintptr_t *)o->returns[i].sp)[-1] != o->returns[i].pc) return false;
  return true;
}

// origin_find returns the calling thread's stack, or NULL. It unwinds only one that it has not seen.
struct origin_stack *origin_find(struct named_table *b, uint32_t name, struct caller caller);

// origin_close learns the owner from the stack of a thread that ends a region, above sp.
void origin_close(struct origin_stack *o, uintptr_t sp);
