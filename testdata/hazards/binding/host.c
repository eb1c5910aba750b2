// host STEP... loads libraries and calls them. A step is "call", "close", or a library after letters that say how to
// open it: n for RTLD_NOW, g for RTLD_GLOBAL, d for RTLD_DEEPBIND, and m for dlmopen, as in ng:./library.so.
#include "../check.h"

#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv) {
  void *library = 0;
  for (int i = 1; i < argc; i++) {
    char *how = strtok(argv[i], ":"), *path = strtok(0, ":");
    if (!strcmp(how, "call")) {
      printf("%d\n", ((int (*)(void))dlsym(library, "sum"))());
    } else if (!strcmp(how, "close")) {
      dlclose(library);
    } else {
      int flags = (strchr(how, 'n') ? RTLD_NOW : RTLD_LAZY) | (strchr(how, 'g') ? RTLD_GLOBAL : 0) |
                  (strchr(how, 'd') ? RTLD_DEEPBIND : 0);
      void *opened = strchr(how, 'm') ? dlmopen(LM_ID_NEWLM, path, flags) : dlopen(path, flags);
      if (!opened) puts("refused");
      else if (dlsym(opened, "sum")) library = opened;
    }
  }
}
