// The binaries in the process, found without the loader's lock.
#pragma once
#include "base/base.h"

// Entries are never reused, since samples refer to them; a library that comes back to the same
// address gets its old entry. Real programs load a few hundred.
enum { MAX_MODULES = 8192, MAX_SEGMENTS = 8, MAX_BUILD_ID = 40, MAX_MODULE_PATH = 1024 };

// Module numbers below FIRST_MODULE stand for frames that are no code. See docs/formats.md.
enum { MODULE_MARKER, MODULE_SYSCALL, FIRST_MODULE };

struct segment {
  uintptr_t start, end;
  uint64_t file_offset;
  bool code;
};

struct module {
  uintptr_t bias;           // run-time address minus link-time address
  _Atomic uint32_t checked; // the last generation in which it was seen to be loaded
  bool permanent;           // the program, the loader, libc, the vDSO, the agent, or a pinned library
  bool agent, loader, program;
  uint8_t segment_count, build_id_size;
  uintptr_t low, high;
  uintptr_t unwind_index; // the .eh_frame_hdr section, or 0
  uint64_t fingerprint;   // of its headers and its path
  _Atomic uintptr_t link; // the loader's record of it
  struct segment segments[MAX_SEGMENTS];
  uint8_t build_id[MAX_BUILD_ID];
  const char *path; // as the loader has it, so perhaps relative
};

// Number 0 is a module without code, for what lies in none. An entry is NULL while it is being added.
extern struct module *_Atomic modules[MAX_MODULES];

// The generation changes whenever a library may have been unloaded.
extern _Atomic uint32_t module_generation;
extern _Atomic int module_closings; // calls of dlclose in progress

bool modules_start(void);

// modules_pin says that nothing has been opened by dlopen yet. What is loaded then stays, and need not be verified.
void modules_pin(void);

// module_find returns the number of the loaded module whose code holds pc, or 0.
unsigned module_find(uintptr_t pc);

// module_find_seen is a quick module_find for addresses that may be rubbish: it asks no loader.
unsigned module_find_seen(uintptr_t pc);

// module_verify reports whether m is still loaded.
bool module_verify(struct module *m);

static inline bool module_current(struct module *m) {
  return m->permanent || (m->checked == module_generation && !module_closings) || module_verify(m);
}

// module_segment returns the readable segment that holds address, or NULL.
const struct segment *module_segment(const struct module *m, uintptr_t address);
