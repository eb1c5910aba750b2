#include "team.h"

#ifdef HPCIMB_TRACING
#include <link.h>

#include "bare.h"

extern struct original __start_hpcimb_originals[] __attribute__((visibility("hidden")));
extern struct original __stop_hpcimb_originals[] __attribute__((visibility("hidden")));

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
  Dl_info info;
  void *module = count < MAX_ENTRIES && dladdr(function, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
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
  const struct region *outer = r->outer_link ? *(struct region *const *)r->outer_link : NULL;
  r->functions = outer && team_function(outer, r->entry) == r->runtime ? outer->functions : functions_beside(r->runtime);
}

bool team_offers(const struct region *r, const struct original *entry) {
  return r && r->functions ? team_function(r, entry) : entry->address;
}

static bool in_agent(const void *address) {
  Dl_info ours, theirs;
  return dladdr((void *)in_agent, &ours) && dladdr(address, &theirs) && ours.dli_fbase == theirs.dli_fbase;
}

static void *find_from(const char *path, const char *name) {
  void *module = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL, *address = module ? dlsym(module, name) : NULL;
  if (module) close_quietly(module);
  return address && !in_agent(address) ? address : NULL;
}

struct nth_module {
  unsigned skip;
  const char *path;
};

static int find_nth(struct dl_phdr_info *info, size_t size, void *data) {
  struct nth_module *n = data;
  (void)size;
  return n->skip-- ? 0 : (n->path = info->dlpi_name, 1);
}

// After a tail call, `caller` may be in a module that knows no runtime: any that is loaded must do.
static void *search(const char *name, const void *caller) {
  Dl_info info;
  void *address = dlsym(RTLD_NEXT, name);
  if (!address && dladdr(caller, &info)) address = find_from(info.dli_fname, name);
  for (unsigned i = 0; !address; i++) {
    struct nth_module n = {i, NULL};
    if (!dl_iterate_phdr(find_nth, &n)) break;
    address = find_from(n.path, name);
  }
  return address;
}

void *team_find(const struct original *entry, const void *caller) {
  static __thread struct {
    const struct original *entry;
    const void *caller;
    void *address;
    uint32_t generation;
  } known[32] __attribute__((tls_model("initial-exec")));
  size_t index = (size_t)(entry - __start_hpcimb_originals);
  const struct region *r = self && self->link ? *(struct region *const *)self->link : NULL;
  if (team_function(r, entry)) return team_function(r, entry);
  __typeof__(&known[0]) slot = &known[((uintptr_t)caller + index) % COUNT(known)];
  if (slot->entry == entry && slot->caller == caller && slot->generation == module_generation) return slot->address;
  int saved = errno;
  slot->entry = entry, slot->caller = caller, slot->generation = module_generation, slot->address = search(entry->name, caller);
  dlerror();
  errno = saved;
  return slot->address;
}
#endif
