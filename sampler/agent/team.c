#include "team.h"

#ifdef HPCIMB_TRACING
#include "bare.h"

enum { MAX_ENTRIES = 64 }; // functions by which regions are opened, in all copies of runtimes

// A runtime's handle is kept, so that these stay valid.
static void *const *functions_beside(const void *function) {
  static struct {
    const void *_Atomic function;
    void **functions;
  } known[MAX_ENTRIES];
  static _Atomic unsigned count;
  for (unsigned i = 0; i < MIN(count, MAX_ENTRIES); i++)
    if (known[i].function == function) return known[i].functions;
  int saved = errno;
  size_t size = (size_t)(__stop_hpcimb_originals - __start_hpcimb_originals);
  const char *path = count < MAX_ENTRIES ? loader_path(function) : NULL;
  void *module = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  void **functions = module ? map_memory(size * sizeof *functions) : NULL;
  for (size_t i = 0; functions && i < size; i++) functions[i] = dlsym(module, __start_hpcimb_originals[i].name);
  dlerror();
  errno = saved;
  unsigned at = functions ? count++ : MAX_ENTRIES;
  if (at < MAX_ENTRIES) known[at].functions = functions, known[at].function = function;
  return functions;
}

void *team_function(const struct region *r, const struct original *entry) {
  return r && r->functions ? r->functions[entry - __start_hpcimb_originals] : NULL;
}

void team_prepare(struct region *r) {
  const struct region *outer = linked_region(r->outer_link);
  r->functions = outer && team_function(outer, r->entry) == r->runtime ? outer->functions : functions_beside(r->runtime);
}

bool team_offers(const struct region *r, const struct original *entry) {
  return r && r->functions ? team_function(r, entry) : entry->address;
}

void *team_find(const struct original *entry, const void *caller) {
  static THREAD_LOCAL struct {
    const struct original *entry;
    const void *caller;
    void *address;
    uint32_t generation;
  } known[32];
  size_t index = (size_t)(entry - __start_hpcimb_originals);
  const struct region *r = self ? linked_region(self->link) : NULL;
  if (team_function(r, entry)) return team_function(r, entry);
  __typeof__(&known[0]) slot = &known[((uintptr_t)caller + index) % COUNT(known)];
  if (slot->entry == entry && slot->caller == caller && slot->generation == module_generation) return slot->address;
  slot->entry = entry, slot->caller = caller, slot->generation = module_generation, slot->address = loader_search(entry->name, caller);
  return slot->address;
}
#endif
