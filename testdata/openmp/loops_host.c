// Loads a library, and with it an OpenMP runtime that no other module can see.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  if (argc > 1 && dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL)) return 0;
  fprintf(stderr, "%s\n", dlerror());
  return 1;
}
