// Kokkos's kernels, regions and sections, as named regions.
//
// Kokkos loads the tool that a variable names. Setting that would be unsafe: there are two, newer
// versions warn of the old one and abort if they differ, and a job script may set either. So the
// environment is left alone, and the agent answers getenv instead, if nobody else wants to be the tool.
#ifdef HPCIMB_SHARED
#include <string.h>

#include "bare.h"
#include "modules.h"
#include "named.h"
#include "names.h"
#include "wrap.h"

#define NEW_VARIABLE "KOKKOS_TOOLS_LIBS" // from Kokkos 3.7
#define OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"

extern char **environ;

static _Atomic bool chosen;

static char *look_up(const char *name) {
  for (char **entry = environ; *name && entry && *entry; entry++) {
    const char *rest = text_after(*entry, name);
    if (rest && *rest == '=') return (char *)rest + 1;
  }
  return NULL;
}

static bool command_names_tool(void) {
  enum { SIZE = 256 << 10 };
  char *words = map_memory(SIZE);
  if (!words) return true;
  bool named = false;
  read_text_file("/proc/self/cmdline", words, SIZE);
  for (const char *word = words; word < words + SIZE - 1 && (word[0] || word[1]); word += text_length(word) + 1)
    named |= text_after(word, "--kokkos-tools-lib") != NULL;
  SYS(SYS_munmap, words, SIZE);
  return named;
}

// knows_new_variable looks for that name among the constants of the binary that asks for the old one.
static bool knows_new_variable(const char *old, uintptr_t asker) {
  uint64_t mask = block_signals(); // the table of modules is not for two users in one thread
  unsigned number = module_find(asker);
  restore_signals(mask);
  const struct segment *segment = number ? module_segment(&modules[number], (uintptr_t)old) : NULL;
  if (!segment) return false;
  const char *start = (const char *)segment->start, *end = (const char *)segment->end;
  // It mostly follows closely, which spares reading a large binary.
  return memmem(old, (size_t)(end - old), NEW_VARIABLE, sizeof NEW_VARIABLE) || memmem(start, (size_t)(old - start), NEW_VARIABLE, sizeof NEW_VARIABLE);
}

static char *offer(const char *name, uintptr_t asker) {
  Dl_info agent;
  agent_start();
  if (!settings.pid || !settings.kokkos || look_up(NEW_VARIABLE) || look_up(OLD_VARIABLE) || command_names_tool()) return NULL;
  if (text_equal(name, OLD_VARIABLE) && knows_new_variable(name, asker)) return NULL;
  if (!dladdr((void *)offer, &agent) || strchr(agent.dli_fname, ';')) return NULL;
  chosen = true;
  return (char *)agent.dli_fname;
}

// Allocators call this as they start, when dlsym, which allocates, may not be called.
WRAPPER(char *, getenv, (const char *name)) {
  char *value = original_getenv.address ? REAL(getenv)(name) : look_up(name);
  if (value || *name != 'K' || !(text_equal(name, NEW_VARIABLE) || text_equal(name, OLD_VARIABLE))) return value;
  int error = errno;
  value = offer(name, THIS_CALLER.pc - 1);
  errno = error;
  return value;
}

// Another tool's calls of its own functions arrive here too, and are passed on.
#define HOOK(name, parameters, arguments, action)                \
  WRAPPER(void, kokkosp_##name, parameters) {                    \
    if (chosen) action;                                          \
    else if (REAL(kokkosp_##name)) REAL(kokkosp_##name) arguments; \
  }

static size_t length_of(const char *label) { return label ? strlen(label) : 0; }

#define KERNEL(kind)                                                                                                                     \
  HOOK(begin_parallel_##kind, (const char *label, uint32_t device, uint64_t *id), (label, device, id), *id = named_open(label, length_of(label), THIS_CALLER)) \
  HOOK(end_parallel_##kind, (uint64_t id), (id), named_stop(id))
KERNEL(for)
KERNEL(reduce)
KERNEL(scan)

// The first of the settings says whether to fence around each kernel, which would change the program's timing.
HOOK(request_tool_settings, (uint32_t count, bool *fences), (count, fences), *fences = false)

// Regions and sections come with no room for an id.
struct opened {
  unsigned depth;
  uint64_t regions[MAX_RUNNING];
  struct section {
    uint32_t name;
    uint64_t id;
  } sections[16];
};
static __thread struct opened opened __attribute__((tls_model("initial-exec")));

static void push(const char *label, struct caller caller) {
  if (opened.depth++ < COUNT(opened.regions)) opened.regions[opened.depth - 1] = named_open(label, length_of(label), caller);
}

static void pop(void) {
  if (!opened.depth) named_stop(UINT64_MAX); // which is counted as a stray call
  else if (--opened.depth < COUNT(opened.regions)) named_stop(opened.regions[opened.depth]);
}

HOOK(push_profile_region, (const char *label), (label), push(label, THIS_CALLER))
HOOK(pop_profile_region, (void), (), pop())

static void start_section(uint32_t name, struct caller caller) {
  for (struct section *s = opened.sections; s < opened.sections + COUNT(opened.sections); s++) {
    if (s->id) continue;
    struct name label = names_text(name);
    *s = (struct section){name, named_open(label.text, label.length, caller)};
    return;
  }
}

static void stop_section(uint32_t name) {
  for (struct section *s = opened.sections; s < opened.sections + COUNT(opened.sections); s++) {
    if (!s->id || s->name != name) continue;
    named_stop(s->id);
    s->id = 0;
    return;
  }
}

HOOK(create_profile_section, (const char *label, uint32_t *name), (label, name), *name = named_number(label, length_of(label)))
HOOK(start_profile_section, (uint32_t name), (name), start_section(name <= MAX_NAMES ? name : 0, THIS_CALLER))
HOOK(stop_profile_section, (uint32_t name), (name), stop_section(name <= MAX_NAMES ? name : 0))
#endif
