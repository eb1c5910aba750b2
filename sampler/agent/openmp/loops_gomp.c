// The loop calls that gcc emits, which libgomp and libomp both answer. Static schedules make none:
// all that shows of those is the stretch of a region between two barriers.
#include "openmp/loops.h"

#ifdef HPCIMB_TRACING
#include "core/threads.h"
#include "openmp/parallel.h"
#include "wrap/wrap.h"

typedef unsigned long long ull;

// The schedule of the GOMP_5.0 calls is 0 for runtime, and 4 for nonmonotonic runtime.
static enum schedule schedule_of(long word) {
  word &= 0xff;
  return word >= STATIC && word <= GUIDED ? (enum schedule)word : AT_RUNTIME;
}

static struct loop signed_loop(enum schedule kind, unsigned flags, long chunk, long first, long end, long step) {
  return loop_between(kind, flags, (uint64_t)chunk, (uint64_t)first, (uint64_t)end, (uint64_t)step,
                      step > 0 ? first < end : first > end);
}

static struct loop unsigned_loop(enum schedule kind, unsigned flags, ull chunk, bool up, ull first, ull end, ull step) {
  return loop_between(kind, flags | LOOP_UNSIGNED, chunk, first, end, step, up ? first < end : first > end);
}

static struct loop doacross_loop(enum schedule kind, ull chunk, ull count) {
  return loop_between(kind, LOOP_ORDERED | LOOP_NORMALISED, chunk, 0, count, 1, true);
}

// ASK makes a call that sets *from and *to if there is another chunk.
#define ASK(call)                                                  \
  m->in_gomp = true;                                               \
  bool more = call;                                                \
  m->in_gomp = false;                                              \
  if (m->api && more) visit_chunk(m, asked, (ull)*from, (ull)*to); \
  else if (m->api) visit_end(m, asked);                            \
  return more

// Without `from` a call only sets up reductions, for a loop that is inline.
#define START(name, parameters, arguments, loop)     \
  BOUND_WRAPPER(bool, name, parameters) {            \
    __auto_type runtime = BOUND(name);               \
    struct member *m = from ? loops_member() : NULL; \
    if (!m) return runtime arguments;                \
    nanos asked = clock_fast();                      \
    m->call = THUNK;                                 \
    visit_begin(m, GOMP_API, loop, CALLER, asked);   \
    ASK(runtime arguments);                          \
  }

#define NEXT(name, type)                                                  \
  BOUND_WRAPPER(bool, name, (type * from, type * to)) {                   \
    __auto_type runtime = BOUND(name);                                    \
    struct member *m = loops_member();                                    \
    if (!m) return runtime(from, to);                                     \
    nanos asked = clock_fast();                                           \
    if (m->combined) {                                                    \
      m->combined = false;                                                \
      visit_begin(m, GOMP_API, m->region->loops.combined, CALLER, asked); \
    }                                                                     \
    ASK(runtime(from, to));                                               \
  }

// Each form of start comes signed and unsigned. `more` and `rest` are what follows the step.
#define STARTS(form, kind, flags, chunk, signed_more, unsigned_more, rest)                                        \
  START(GOMP_loop_##form, (long first, long end, long step, UNPACK signed_more), (first, end, step, UNPACK rest), \
        signed_loop(kind, flags, chunk, first, end, step))                                                        \
  START(GOMP_loop_ull_##form, (bool up, ull first, ull end, ull step, UNPACK unsigned_more),                      \
        (up, first, end, step, UNPACK rest), unsigned_loop(kind, flags, chunk, up, first, end, step))
#define DOACROSS(form, kind, chunk, signed_more, unsigned_more, rest)                                            \
  START(GOMP_loop_##form, (unsigned depth, long *counts, UNPACK signed_more), (depth, counts, UNPACK rest),      \
        doacross_loop(kind, (ull)chunk, (ull)MAX(counts[0], 0)))                                                 \
  START(GOMP_loop_ull_##form, (unsigned depth, ull *counts, UNPACK unsigned_more), (depth, counts, UNPACK rest), \
        doacross_loop(kind, chunk, counts[0]))

#define SIZED(type) (type chunk, type * from, type * to)
#define UNSIZED(type) (type * from, type * to)
#define GENERAL(type) (long word, type chunk, type *from, type *to, uintptr_t *reductions, void **memory)
#define NEXTS(form) NEXT(GOMP_loop_##form##_next, long) NEXT(GOMP_loop_ull_##form##_next, ull)
#define LOOP(form, kind, flags) \
  STARTS(form##_start, kind, flags, chunk, SIZED(long), SIZED(ull), (chunk, from, to)) NEXTS(form)
#define RUNTIME_LOOP(form, flags) \
  STARTS(form##_start, AT_RUNTIME, flags, 0, UNSIZED(long), UNSIZED(ull), (from, to)) NEXTS(form)

LOOP(static, STATIC, 0)
LOOP(dynamic, DYNAMIC, 0)
LOOP(guided, GUIDED, 0)
LOOP(nonmonotonic_dynamic, DYNAMIC, 0)
LOOP(nonmonotonic_guided, GUIDED, 0)
LOOP(ordered_static, STATIC, LOOP_ORDERED)
LOOP(ordered_dynamic, DYNAMIC, LOOP_ORDERED)
LOOP(ordered_guided, GUIDED, LOOP_ORDERED)
RUNTIME_LOOP(runtime, 0)
RUNTIME_LOOP(nonmonotonic_runtime, 0)
RUNTIME_LOOP(maybe_nonmonotonic_runtime, 0)
RUNTIME_LOOP(ordered_runtime, LOOP_ORDERED)
STARTS(start, schedule_of(word), 0, chunk, GENERAL(long), GENERAL(ull), (word, chunk, from, to, reductions, memory))
STARTS(ordered_start, schedule_of(word), LOOP_ORDERED, chunk, GENERAL(long), GENERAL(ull),
       (word, chunk, from, to, reductions, memory))
DOACROSS(doacross_static_start, STATIC, chunk, SIZED(long), SIZED(ull), (chunk, from, to))
DOACROSS(doacross_dynamic_start, DYNAMIC, chunk, SIZED(long), SIZED(ull), (chunk, from, to))
DOACROSS(doacross_guided_start, GUIDED, chunk, SIZED(long), SIZED(ull), (chunk, from, to))
DOACROSS(doacross_runtime_start, AT_RUNTIME, 0, UNSIZED(long), UNSIZED(ull), (from, to))
DOACROSS(doacross_start, schedule_of(word), chunk, GENERAL(long), GENERAL(ull),
         (word, chunk, from, to, reductions, memory))

void loops_arrive(const void *caller) {
  struct member *m = loops_member();
  if (!m) return;
  // A visit that is still open never ran out of chunks.
  if (m->api == GOMP_API) {
    m->loop.flags |= LOOP_CANCELLED;
    visit_end(m, clock_fast());
  }
  visit_stretch(m, caller);
}

void loops_resume(bool may_hide_loops) {
  struct member *m = loops_member();
  if (m && m->region) m->stretch = may_hide_loops ? clock_fast() : 0;
}

BOUND_WRAPPER(void, GOMP_loop_end_nowait, ()) {
  loops_arrive(CALLER);
  BOUND(GOMP_loop_end_nowait)();
  loops_resume(true);
}

// A stretch with one of these constructs is no loop.
#define NO_LOOP(type, name, parameters, arguments) \
  BOUND_WRAPPER(type, name, parameters) {          \
    loops_resume(false);                           \
    return BOUND(name) arguments;                  \
  }

NO_LOOP(bool, GOMP_single_start, (), ())
NO_LOOP(unsigned, GOMP_sections_next, (), ())
NO_LOOP(unsigned, GOMP_sections_start, (unsigned count), (count))
#endif
