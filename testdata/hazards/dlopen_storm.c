// build: -O2 -pthread -ldl
// Several threads load, run and unload libraries at once.
#include "check.h"

#include <dlfcn.h>

static void *storm(void *name) {
  for (double end = cpu_now() + 0.12; cpu_now() < end;) {
    void *library = dlopen(name, RTLD_NOW);
    CHECK(library);
    double (*function)(double) = (double (*)(double))dlsym(library, "lgamma");
    for (int i = 1; function && i < 2000; i++) function(i);
    CHECK(dlclose(library) == 0);
  }
  return 0;
}

int main(void) {
  pthread_t t[] = {start(storm, "libm.so.6"), start(storm, "libresolv.so.2"), start(storm, "libm.so.6")};
  for (int i = 0; i < 3; i++) pthread_join(t[i], 0);
  puts("OK");
}
