// Kokkos's kernels, regions and sections, as named regions.
//
// Kokkos loads the tool that a variable names. Naming the agent there would be unsafe: Kokkos throws or aborts
// if the program names another, a loaded tool replaces the program's own callbacks, and programs read the variable
// too. So getenv tells the truth, and only shows the agent when Kokkos starts and in which module it is. If that
// has no callbacks yet the agent sets its own, as a program would. Whatever comes later replaces them.
#ifdef HPCIMB_SHARED
#include <dlfcn.h>

#include "base/names.h"
#include "base/text.h"
#include "core/feature.h"
#include "core/scratch.h"
#include "core/threads.h"
#include "regions/named.h"
#include "regions/symbols.h"
#include "wrap/wrap.h"

#define NEW_VARIABLE "KOKKOS_TOOLS_LIBS" // from Kokkos 3.7
#define OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"

static bool wanted;

static void configure(void) { wanted = settings_number("kokkos", 1); }

FEATURE(kokkos, .configure = configure);

// Regions and sections come with no room for an id.
static THREAD_LOCAL struct {
  unsigned depth;
  uint64_t regions[MAX_RUNNING];
  struct section {
    uint32_t name;
    uint64_t id;
  } sections[16];
} opened;

static size_t length_of(const char *label) { return label ? text_length(label) : 0; }

static void push(const char *label, struct caller caller) {
  unsigned place = opened.depth++;
  if (place < COUNT(opened.regions)) opened.regions[place] = named_open(label, length_of(label), caller);
}

static void pop(void) {
  if (!opened.depth) return named_stop(UINT64_MAX); // which is counted as a stray call
  opened.depth--;
  if (opened.depth < COUNT(opened.regions)) named_stop(opened.regions[opened.depth]);
}

static void start_section(uint32_t name, struct caller caller) {
  for (struct section *s = opened.sections; s < opened.sections + COUNT(opened.sections); s++) {
    if (s->id) continue;
    struct name label = names_text(name <= MAX_NAMES ? name : 0);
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

// Each row has a tool's function, the mangled end of the name of Kokkos's setter for it, and what it does. The last
// says not to fence around each kernel, which would change the program's timing; older versions have no setter for
// that.
#define KERNEL(X, kind, begin_length, end_length)                                            \
  X(begin_parallel_##kind, #begin_length "set_begin_parallel_" #kind "_callbackEPFvPKcjPmE", \
    (const char *label, uint32_t device, uint64_t *id),                                      \
    ((void)device, *id = named_open(label, length_of(label), THIS_CALLER)))                  \
  X(end_parallel_##kind, #end_length "set_end_parallel_" #kind "_callbackEPFvmE", (uint64_t id), named_stop(id))
#define HOOKS(X)                                                                                                    \
  KERNEL(X, for, 31, 29)                                                                                            \
  KERNEL(X, reduce, 34, 32)                                                                                         \
  KERNEL(X, scan, 32, 30)                                                                                           \
  X(push_profile_region, "24set_push_region_callbackEPFvPKcE", (const char *label), push(label, THIS_CALLER))       \
  X(pop_profile_region, "23set_pop_region_callbackEPFvvE", (void), pop())                                           \
  X(create_profile_section, "35set_create_profile_section_callbackEPFvPKcPjE", (const char *label, uint32_t *name), \
    *name = named_number(label, length_of(label)))                                                                  \
  X(start_profile_section, "34set_start_profile_section_callbackEPFvjE", (uint32_t name),                           \
    start_section(name, THIS_CALLER))                                                                               \
  X(stop_profile_section, "33set_stop_profile_section_callbackEPFvjE", (uint32_t name), stop_section(name))         \
  X(request_tool_settings, "34set_request_tool_settings_callbackEPFvjP25Kokkos_Tools_ToolSettingsE",                \
    (uint32_t count, bool *fences), ((void)count, *fences = false))

#define DEFINE(name, setter, parameters, action) \
  static void on_##name parameters { action; }
HOOKS(DEFINE)

#define SETTER(name, setter, ...) "_ZN6Kokkos5Tools12Experimental" setter,
#define CALLBACK(name, ...) (void *)on_##name,

static void set_callbacks(const struct module *m) {
  static const char *const names[] = {"_ZN6Kokkos5Tools20profileLibraryLoadedEv", HOOKS(SETTER)};
  static void *const callbacks[] = {NULL, HOOKS(CALLBACK)};
  void *functions[COUNT(names)] = {NULL};
  symbols_find(m, names, functions, COUNT(names));
  for (size_t i = 0; i < COUNT(names) - 1; i++)
    if (!functions[i]) return;
  if (((bool (*)(void))functions[0])()) return;
  for (size_t i = 1; i < COUNT(names); i++)
    if (functions[i]) ((void (*)(void *))functions[i])(callbacks[i]);
}

// A stripped binary hides the setters. Its user can name the agent as the tool, and Kokkos then opens that and
// asks for these functions by name. The agent does not export them, or it would hide those of other tools.
#define TOOL_NAME(name, ...) "kokkosp_" #name,

static void *find_in_tool(thunk_token token, const struct link_map *tool, const char *name) {
  static const char *const names[] = {HOOKS(TOOL_NAME)};
  static void *const callbacks[] = {HOOKS(CALLBACK)};
  bool is_agent = tool != RTLD_DEFAULT && tool != RTLD_NEXT && tool->l_ld == _DYNAMIC;
  for (size_t i = 0; is_agent && i < COUNT(names); i++)
    if (text_equal(name, names[i])) return callbacks[i];
  // as a tail call, since dlsym looks at its caller
  return ((void *(*)(const void *, const char *))THUNK->target)(tool, name);
}

static char *agent_path(void) {
  const struct link_map *link = _r_debug.r_map;
  while (link->l_ld != _DYNAMIC) link = link->l_next;
  return link->l_name;
}

// answer_kokkos returns the answer for one of the two variables.
static char *answer_kokkos(char *value, uintptr_t asker) {
  static _Atomic unsigned last_asker;
  if (value && text_equal(value, "hpcimb")) {
    slots_wrap((void *)asker, "dlsym", (void *)find_in_tool);
    return agent_path();
  }
  agent_start();
  if (!agent_active() || !wanted || settings_variable(NEW_VARIABLE) || settings_variable(OLD_VARIABLE)) return value;
  unsigned module = scratch_find_module(asker);
  if (module && atomic_exchange(&last_asker, module) != module) set_callbacks(modules[module]);
  return value;
}

WRAPPER(char *, getenv, (const char *name)) {
  char *value = REAL(getenv)(name);
  if (!text_equal(name, NEW_VARIABLE) && !text_equal(name, OLD_VARIABLE)) return value;
  int error = errno;
  value = answer_kokkos(value, (uintptr_t)CALLER - 1);
  errno = error;
  return value;
}
#endif
