#include "openmp/runtime.h"

#ifdef HPCIMB_STATIC

__attribute__((weak)) int omp_get_num_threads(void);

const struct runtime *runtime_of(struct thunk *call) {
  static const struct runtime linked = {.team_size = omp_get_num_threads};
  (void)call;
  return omp_get_num_threads ? &linked : NULL;
}

#else
#include "base/arena.h"
#include "wrap/dynamic.h"

struct candidates {
  struct runtime found;
  unsigned count;
};

// The entry may be another tool's wrapper, or not be bound yet. Then the runtime is known if there is just one.
static int consider(struct dl_phdr_info *module, size_t size, void *search) {
  struct candidates *s = search;
  struct dynamic d = dynamic_of(module);
  void *team_size = dynamic_function(&d, "omp_get_num_threads"), *schedule = dynamic_function(&d, "omp_get_schedule");
  (void)size;
  if (!team_size || !schedule) return 0;
  s->found = (struct runtime){s->found.entry, team_size, schedule, dynamic_function(&d, "kmp_get_library")};
  bool holds_entry = module_holds(module, s->found.entry);
  s->count = holds_entry ? 1 : s->count + 1;
  return holds_entry;
}

const struct runtime *runtime_of(struct thunk *call) {
  struct runtime *r = __atomic_load_n(&call->memo, __ATOMIC_ACQUIRE);
  if (!r || r->entry != call->target) {
    struct candidates s = {.found.entry = call->target};
    dl_iterate_phdr(consider, &s);
    r = arena_alloc(sizeof *r);
    if (!r) return NULL;
    *r = s.count == 1 ? s.found : (struct runtime){.entry = s.found.entry};
    __atomic_store_n(&call->memo, r, __ATOMIC_RELEASE);
  }
  return r->team_size ? r : NULL;
}
#endif
