// A loaded module's tables for dynamic linking. Reading them takes no lock and allocates nothing, unlike dlsym.
#pragma once
#ifdef HPCIMB_SHARED
#include <link.h>

#include "agent.h"

struct relocations {
  Elf64_Rela *first, *end;
};

struct dynamic {
  uintptr_t bias;
  const char *texts;
  const Elf64_Sym *symbols;
  const uint32_t *gnu_hash, *old_hash;
  const Elf64_Versym *versions;
  const Elf64_Verdef *version_names;
  struct relocations eager, lazy; // the second are the PLT's, which the loader may also bind at once
};

struct dynamic dynamic_read(uintptr_t bias, const Elf64_Dyn *section);

// dynamic_of is for a callback of dl_iterate_phdr.
struct dynamic dynamic_of(const struct dl_phdr_info *module);

// module_holds reports whether an address is in one of a module's segments.
bool module_holds(const struct dl_phdr_info *module, const void *address);

// dynamic_function returns the module's own definition of a name, in its default version, or NULL.
void *dynamic_function(const struct dynamic *d, const char *name);

// A function of libc can only be hidden by a module that was loaded with the program. libc_function returns
// the definition that the program's calls reach, or would reach without the agent if `after_agent`, or NULL.
void *libc_function(const char *name, bool after_agent);
#endif
