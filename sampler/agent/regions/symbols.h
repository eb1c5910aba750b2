// Finding functions by name in a module's file, which also knows those that the loader does not.
#pragma once
#include "unwind/modules.h"

// symbols_find sets each of `functions` that the module defines. It passes over one whose code
// differs from the file's, since that may have been replaced.
void symbols_find(const struct module *m, const char *const *names, void **functions, size_t count);
