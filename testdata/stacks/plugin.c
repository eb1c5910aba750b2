// A library that computes while the loader's lock is held.
#include "stacks.h"

__attribute__((constructor)) static void plugin_constructor(void) { burn(0.12); }
__attribute__((destructor)) static void plugin_destructor(void) { burn(0.12); }
