// OpenMP regions. The runtime is handed a function of ours that calls the region's body, and that
// tells the unwinder where to go on: in the stack of the thread that opened the region.
// libomp and Intel's runtime enter at __kmpc_fork_call, or at the GOMP names for gcc's code.
#include <stdarg.h>

#include "core/feature.h"
#include "core/threads.h"
#include "openmp/parallel.h"
#include "openmp/tasks.h"
#include "openmp/waits.h"
#include "regions/named.h"
#include "wrap/wrap.h"

typedef void region_body(void *);

struct regions {
  struct region open[MAX_REGIONS];
  unsigned count;
};

static void forget_regions(struct thread *t, bool forked) {
  struct regions *regions = t->teams;
  if (regions && !forked) regions->count = 0;
}

FEATURE(parallel, .thread_start = forget_regions);

// open_region returns NULL if the region is to run untouched.
static inline __attribute__((always_inline)) struct region *open_region(struct thunk *call, void *body, void *data) {
  struct thread *t = self;
  if (t && !t->teams) t->teams = arena_alloc(sizeof(struct regions));
  struct regions *regions = t ? t->teams : NULL;
  if (!regions || regions->count == MAX_REGIONS) return NULL;
  struct region *r = &regions->open[regions->count++];
  struct team *team = &r->team;
  r->opened_by = call;
  r->data = data;
  team->itself = team;
  team->body = body;
  team->owner = t;
  team->outer_link = t->link;
  team->label = t->inserter || t->link ? named_path(t) : 0;
  team->site = 0;
  registers_here(&team->opener);
  atomic_store_explicit(&team->serial, team->serial + 1, memory_order_release);
  return r;
}

static void close_region(struct region *r) {
  struct regions *regions = r->team.owner->teams;
  waits_close(r);
  tasks_close(r);
  atomic_store_explicit(&r->team.serial, r->team.serial + 1, memory_order_release);
  regions->count--;
}

// join marks the calling frame, through *link, as the one that runs the region's body.
static uintptr_t join(struct team *const volatile *link) {
  struct thread *t = self;
  struct team *team = *link;
  if (!t) return 0;
  if (team->owner != t) {
    if (t->last_team != team) t->in_team = team->owner->in_team = true;
    t->last_team = NULL;
    t->last_serial = atomic_load_explicit(&team->serial, memory_order_relaxed);
    t->last_team = team;
  }
  uintptr_t outer = t->link;
  t->link = (uintptr_t)link;
  return outer;
}

static void leave(uintptr_t outer) {
  if (self) self->link = outer;
}

static void run_gomp_body(void *region) {
  struct region *r = region;
  struct team *volatile link = &r->team;
  waits_join(r);
  uintptr_t outer = join(&link);
  unsigned depth = loops_join(r, true);
  tasks_join(r);
  ((region_body *)r->team.body)(r->data);
  tasks_leave(r);
  loops_leave(depth);
  leave(outer);
  waits_arrive(r);
}

#define GOMP_REGION(name, parameters, arguments, ...)                              \
  BOUND_WRAPPER(void, name, (region_body * body, void *data, UNPACK parameters)) { \
    __auto_type runtime = BOUND(name);                                             \
    struct region *r = open_region(THUNK, (void *)body, data);                     \
    loops_open(r);                                                                 \
    tasks_open(r);                                                                 \
    __VA_ARGS__;                                                                   \
    waits_open(r, (void *)runtime, THIS_CALLER);                                   \
    runtime(r ? run_gomp_body : body, r ? (void *)r : data, UNPACK arguments);     \
    if (r) close_region(r);                                                        \
  }
#define GOMP_LOOP(name, kind)                                                                     \
  GOMP_REGION(name, (unsigned team, long start, long end, long step, long chunk, unsigned flags), \
              (team, start, end, step, chunk, flags), loops_combine(r, kind, start, end, step, chunk))
#define GOMP_RUNTIME_LOOP(name)                                                                                        \
  GOMP_REGION(name, (unsigned team, long start, long end, long step, unsigned flags), (team, start, end, step, flags), \
              loops_combine(r, AT_RUNTIME, start, end, step, 0))

GOMP_REGION(GOMP_parallel, (unsigned team, unsigned flags), (team, flags))
GOMP_REGION(GOMP_parallel_sections, (unsigned team, unsigned count, unsigned flags), (team, count, flags))
GOMP_LOOP(GOMP_parallel_loop_static, STATIC)
GOMP_LOOP(GOMP_parallel_loop_dynamic, DYNAMIC)
GOMP_LOOP(GOMP_parallel_loop_guided, GUIDED)
GOMP_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic, DYNAMIC)
GOMP_LOOP(GOMP_parallel_loop_nonmonotonic_guided, GUIDED)
GOMP_RUNTIME_LOOP(GOMP_parallel_loop_runtime)
GOMP_RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
GOMP_RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

BOUND_WRAPPER(unsigned, GOMP_parallel_reductions, (region_body * body, void *data, unsigned team, unsigned flags)) {
  __auto_type runtime = BOUND(GOMP_parallel_reductions);
  struct region *r = open_region(THUNK, (void *)body, data);
  if (!r) return runtime(body, data, team, flags);
  loops_open(r);
  tasks_open(r);
  r->first_word = *(void **)data;
  waits_open(r, (void *)runtime, THIS_CALLER);
  team = runtime(run_gomp_body, r, team, flags);
  close_region(r);
  return team;
}

// libomp's bodies take two thread numbers and then each shared variable as a word of its own.
enum { KMP_BODY_WORDS = 2, KMP_FORK_WORDS = 3, REGISTER_WORDS = 6 };

static void run_kmp_body(void *global_id, void *local_id, struct region *region) {
  struct region *r = region;
  struct team *volatile link = &r->team;
  size_t count = r->argument_count;
  void *words[KMP_BODY_WORDS + count + REGISTER_WORDS];
  words[0] = global_id;
  words[1] = local_id;
  for (size_t i = 0; i < count; i++) words[KMP_BODY_WORDS + i] = ((void *volatile *)r->data)[i];
  waits_join(r);
  uintptr_t outer = join(&link);
  unsigned depth = loops_join(r, false);
  tasks_join(r);
  call_with_words(r->team.body, words, KMP_BODY_WORDS + count);
  tasks_leave(r);
  loops_leave(depth);
  leave(outer);
  waits_arrive(r);
}

BOUND_WRAPPER(void, __kmpc_fork_call, (void *place, int32_t count, void *body, ...)) {
  __auto_type runtime = BOUND(__kmpc_fork_call);
  void *words[KMP_FORK_WORDS + count + REGISTER_WORDS];
  va_list rest;
  words[0] = place;
  words[1] = (void *)(intptr_t)count;
  words[2] = body;
  va_start(rest, body);
  for (int32_t i = 0; i < count; i++) words[KMP_FORK_WORDS + i] = va_arg(rest, void *);
  va_end(rest);
  struct region *r = open_region(THUNK, body, words + KMP_FORK_WORDS);
  if (r) {
    r->argument_count = (size_t)count;
    loops_open(r);
    tasks_open(r);
    waits_open(r, (void *)runtime, THIS_CALLER);
    runtime(place, 1, (void *)run_kmp_body, r);
    close_region(r);
  } else {
    call_with_words((void *)runtime, words, KMP_FORK_WORDS + (size_t)count);
  }
}
