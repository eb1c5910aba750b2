// Runs a C++ library from a program without a C++ runtime.
#include <dlfcn.h>

int main(int count, char **words) {
  void *library = count > 1 ? dlopen(words[1], RTLD_NOW) : 0;
  return !library || ((int (*)(void))dlsym(library, "run"))() || dlclose(library);
}
