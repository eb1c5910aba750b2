// `host LIBRARY FUNCTION` loads a plug-in with its symbols kept local, as Python does, and prints
// what the function returns. The host itself knows nothing of OpenMP.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  long (*function)(void) = library ? (long (*)(void))dlsym(library, argv[2]) : NULL;
  if (!function) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  printf("%ld\n", function());
}
