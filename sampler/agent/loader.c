// What a preloaded agent asks of the dynamic loader. All of it takes the loader's lock.
#ifdef HPCIMB_SHARED
#include <link.h>

#include "modules.h"
#include "wrap.h"

// dlopen is left alone: it searches the RUNPATH of its caller, which a wrapper would become.
WRAPPER(int, dlclose, (void *handle)) {
  module_closings++;
  int result = REAL(dlclose)(handle);
  module_generation++;
  module_closings--;
  return result;
}

void find_originals(void) {
  for (struct original *o = __start_hpcimb_originals; o < __stop_hpcimb_originals; o++) original_address(o);
  while (dlerror()) {} // of the runtimes that the program does not use
}

const char *loader_path(const void *address) {
  Dl_info info;
  return dladdr(address, &info) ? info.dli_fname : NULL;
}

void *loader_function(const char *path, const char *name) {
  void *module = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL, *address = module ? dlsym(module, name) : NULL;
  if (module) REAL(dlclose)(module); // not the last handle, so nothing is unloaded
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

// After a tail call, or if it does not name its libraries, the caller's module may know no such function: any must do.
void *loader_search(const char *name, const void *caller) {
  int error = errno;
  void *address = dlsym(RTLD_NEXT, name);
  if (!address) address = loader_function(loader_path(caller), name);
  for (unsigned i = 0; !address; i++) {
    struct nth_module n = {i, NULL};
    if (!dl_iterate_phdr(find_nth, &n)) break;
    address = loader_function(n.path, name);
  }
  dlerror();
  errno = error;
  return address;
}
#endif
