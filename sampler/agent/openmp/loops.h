// Tracing OpenMP loops. The wrappers (loops_gomp.c, loops_kmp.c) turn a runtime's calls into visits:
// one thread's part in one instance of a loop, which is a series of chunks. loops.c journals them
// until a budget is spent, and keeps totals throughout.
#pragma once
#include "base/clock.h"

struct region;
struct thread;
struct thunk;

// OpenMP's numbers, and then schedule(runtime).
enum schedule { UNKNOWN_SCHEDULE, STATIC, DYNAMIC, GUIDED, AUTO, AT_RUNTIME };

// Files store these numbers.
enum {
  LOOP_LIBOMP = 1,
  LOOP_AT_RUNTIME = 2,
  LOOP_ORDERED = 4,
  LOOP_NORMALISED = 8,
  LOOP_HIDDEN = 16,
  LOOP_UNSIGNED = 32,
  LOOP_CANCELLED = 64,
  LOOP_LEADER = 128,
};

// The iterations are first, first + step, ..., in arithmetic that wraps.
struct loop {
  enum schedule kind;
  unsigned flags;
  uint64_t chunk, first, step, count;
};

// What the opener of a region tells its team.
struct team_loops {
  uint32_t context;     // the site of the opener's stack
  uint64_t number;      // unique in the process
  struct loop combined; // of no kind, unless the loop came with the region
};

#ifdef HPCIMB_TRACING

enum loop_api { NO_API, GOMP_API, KMP_API };

// A thread as a member of its innermost team.
struct member {
  const struct region *region; // NULL outside any
  struct thunk *call;   // that begins the visit; it tells the runtime outside any region
  unsigned skipped;     // loops open inside the visit, in regions that the compiler made serial
  bool doacross;        // the next loop is one
  bool combined;        // the region's own loop is still to come
  bool in_gomp;         // libomp's GOMP functions call its own, which must not count again
  nanos stretch;        // since when it has run code that may be an inline static loop, or 0
  enum loop_api api;    // whose calls make the open visit, if there is one
  struct loop loop;
  struct loop_totals *totals;
  nanos asked, began;   // of the open chunk, or else of the visit
  uint64_t index, size; // its iterations
  uint64_t share;       // an iteration's part of the loop, out of 2^64
  unsigned cpu;
  bool in_chunk;
  size_t held; // entries go to the journal in batches
  uint8_t batch[2048];
};

// loops_member returns NULL if the calling thread's loops are not traced.
struct member *loops_member(void);

// A visit begins with the first request for a chunk. `caller` is in the loop's code.
void visit_begin(struct member *m, enum loop_api api, struct loop loop, const void *caller, nanos now);

// visit_chunk ends the open chunk at `asked`, and starts one from first to before end, in the loop's values.
void visit_chunk(struct member *m, nanos asked, uint64_t first, uint64_t end);

// visit_end ends the open chunk at `asked`, and the visit.
void visit_end(struct member *m, nanos asked);

// visit_stretch records the open stretch, if there is one, as a loop with hidden bounds.
void visit_stretch(struct member *m, const void *caller);

// loop_between describes the loop from first to before end, which is empty unless `runs`.
struct loop loop_between(enum schedule kind, unsigned flags, uint64_t chunk, uint64_t first, uint64_t end,
                         uint64_t step, bool runs);

// For the wrappers of calls that may wait: the first precedes the call, and the second follows it.
void loops_arrive(const void *caller);
void loops_resume(bool may_hide_loops);

// For parallel.c: the opener calls the first two, with a region or NULL, and each member the others around the body.
void loops_open(struct region *r);
void loops_combine(struct region *r, enum schedule kind, long first, long end, long step, long chunk);
unsigned loops_join(const struct region *r, bool may_hide_loops);
void loops_leave(unsigned depth);

// loops_write_totals is the observer's. Unless `final`, it writes ever more rarely.
void loops_write_totals(struct thread *t, bool final);

#else

#define loops_open(r) (void)0
#define loops_combine(...) (void)0
#define loops_join(r, may_hide_loops) 0u
#define loops_leave(depth) (void)(depth)
#define loops_arrive(caller) (void)0
#define loops_resume(may_hide_loops) (void)0

#endif
