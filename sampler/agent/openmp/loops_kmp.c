// The loop calls that clang and Intel's compilers emit. OMPT tells chunk bounds only in recent
// runtimes; these calls tell them in all.
#include "openmp/loops.h"

#ifdef HPCIMB_TRACING
#include "core/threads.h"
#include "wrap/wrap.h"

// The start of libomp's ident_t.
struct place {
  int32_t reserved, flags;
};
enum { PLACE_SECTIONS = 0x400 };

// libomp's sched_type. Each has an ordered twin, and modifiers in its top bits.
enum {
  STATIC_CHUNKS = 33,
  STATIC_BLOCKS,
  KMP_DYNAMIC,
  KMP_GUIDED,
  KMP_RUNTIME,
  KMP_AUTO,
  SIMD_CHUNKS = 45,
  ORDERED_TWIN = 32,
  MODIFIERS = 3 << 29
};

// begin starts a visit, unless the loop is one that is not understood, such as distribute's.
static bool begin(struct member *m, struct thunk *call, int32_t word, unsigned flags, int64_t chunk, uint64_t first,
                  uint64_t last, uint64_t step, bool runs, const void *caller) {
  static const enum schedule kinds[] = {STATIC, STATIC, DYNAMIC, GUIDED, AT_RUNTIME, AUTO};
  word &= ~MODIFIERS;
  if (word == SIMD_CHUNKS) word = STATIC_CHUNKS;
  if (m->doacross || word >= STATIC_CHUNKS + ORDERED_TWIN) flags |= LOOP_ORDERED;
  if (word >= STATIC_CHUNKS + ORDERED_TWIN) word -= ORDERED_TWIN;
  m->doacross = false;
  if (m->in_gomp) return false;
  if (m->api) {
    m->skipped++;
    return false;
  }
  if (word < STATIC_CHUNKS || word > KMP_AUTO) return false;
  if (first == 0 && step == 1) flags |= LOOP_NORMALISED; // as clang makes every loop
  uint64_t size = word == STATIC_BLOCKS || word > KMP_GUIDED ? 0 : (uint64_t)MAX(chunk, 1);
  uint64_t end = last + ((int64_t)step < 0 ? UINT64_MAX : 1);
  m->call = call;
  visit_begin(m, KMP_API, loop_between(kinds[word - STATIC_CHUNKS], flags, size, first, end, step, runs), caller,
              clock_fast());
  return m->api;
}

static struct member *visitor(void) {
  struct member *m = loops_member();
  return m && !m->in_gomp && (m->skipped || m->api == KMP_API) ? m : NULL;
}

static void finish(struct member *m, nanos now, unsigned flags) {
  if (m->skipped) {
    m->skipped--;
  } else {
    m->loop.flags |= flags;
    visit_end(m, now);
  }
}

#define RUNS(first, last, step) ((step) > 0 ? (first) <= (last) : (first) >= (last))

#define LOOP_CALLS(suffix, type, signed_type, sign)                                                                \
  BOUND_WRAPPER(void, __kmpc_dispatch_init_##suffix,                                                               \
                (struct place * place, int32_t id, int32_t word, type first, type last, signed_type step,          \
                 signed_type chunk)) {                                                                             \
    struct member *m = loops_member();                                                                             \
    if (m)                                                                                                         \
      begin(m, THUNK, word, sign, chunk, (uint64_t)first, (uint64_t)last, (uint64_t)step, RUNS(first, last, step), \
            CALLER);                                                                                               \
    BOUND(__kmpc_dispatch_init_##suffix)(place, id, word, first, last, step, chunk);                               \
  }                                                                                                                \
  BOUND_WRAPPER(int, __kmpc_dispatch_next_##suffix,                                                                \
                (struct place * place, int32_t id, int32_t * final, type * from, type * to, signed_type * step)) { \
    __auto_type runtime = BOUND(__kmpc_dispatch_next_##suffix);                                                    \
    struct member *m = visitor();                                                                                  \
    if (!m) return runtime(place, id, final, from, to, step);                                                      \
    nanos asked = clock_fast();                                                                                    \
    int more = runtime(place, id, final, from, to, step);                                                          \
    if (!more)                                                                                                     \
      finish(m, asked, 0);                                                                                         \
    else if (!m->skipped)                                                                                          \
      visit_chunk(m, asked, (uint64_t)*from, (uint64_t)*to + m->loop.step);                                        \
    return more;                                                                                                   \
  }                                                                                                                \
  /* With a chunk size, the program works out all chunks but the first by itself. */                               \
  BOUND_WRAPPER(void, __kmpc_for_static_init_##suffix,                                                             \
                (struct place * place, int32_t id, int32_t word, int32_t * final, type * from, type * to,          \
                 signed_type * stride, signed_type step, signed_type chunk)) {                                     \
    struct member *m = loops_member();                                                                             \
    bool hidden = (word & ~MODIFIERS) != STATIC_BLOCKS;                                                            \
    int32_t kind = place && place->flags & PLACE_SECTIONS ? 0 : word;                                              \
    unsigned flags = sign | (hidden ? LOOP_HIDDEN : 0);                                                            \
    bool begun = m && begin(m, THUNK, kind, flags, chunk, (uint64_t)*from, (uint64_t)*to, (uint64_t)step,          \
                            RUNS(*from, *to, step), CALLER);                                                       \
    BOUND(__kmpc_for_static_init_##suffix)(place, id, word, final, from, to, stride, step, chunk);                 \
    if (begun && RUNS(*from, *to, step))                                                                           \
      visit_chunk(m, 0, (uint64_t)*from, hidden ? (uint64_t)*from : (uint64_t)*to + (uint64_t)step);               \
  }

LOOP_CALLS(4, int32_t, int32_t, 0)
LOOP_CALLS(4u, uint32_t, int32_t, 0)
LOOP_CALLS(8, int64_t, int64_t, 0)
LOOP_CALLS(8u, uint64_t, int64_t, LOOP_UNSIGNED)

BOUND_WRAPPER(void, __kmpc_for_static_fini, (struct place * place, int32_t id)) {
  struct member *m = visitor();
  if (m) finish(m, clock_fast(), 0);
  BOUND(__kmpc_for_static_fini)(place, id);
}

BOUND_WRAPPER(void, __kmpc_doacross_init, (struct place * place, int32_t id, int32_t depth, const void *bounds)) {
  struct member *m = loops_member();
  if (m && !m->in_gomp) m->doacross = true;
  BOUND(__kmpc_doacross_init)(place, id, depth, bounds);
}

// A thread that leaves a cancelled loop asks for no more chunks.
#define CANCELLATION(name)                                                              \
  BOUND_WRAPPER(int32_t, name, (struct place * place, int32_t id, int32_t construct)) { \
    enum { CANCEL_LOOP = 2 };                                                           \
    int32_t cancelled = BOUND(name)(place, id, construct);                              \
    struct member *m = cancelled && construct == CANCEL_LOOP ? visitor() : NULL;        \
    if (m) finish(m, clock_fast(), LOOP_CANCELLED);                                     \
    return cancelled;                                                                   \
  }

CANCELLATION(__kmpc_cancel)
CANCELLATION(__kmpc_cancellationpoint)
#endif
