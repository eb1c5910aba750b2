// The stand-ins for C++'s operators new and delete, which jemalloc and tcmalloc serve without malloc.
//
// A C program that opens a C++ library has no operators to pass the calls on to. There these do
// what the standard says of the default ones, and find a C++ runtime only when memory runs out.
#include "heap_sample.h"

#ifdef HPCIMB_HEAP
#include <stdlib.h>

#include "wrap.h"

// The arguments that may follow the first are all words, so one signature passes on any of them.
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

struct form {
  const char *name;
  void *next;    // the definition that the agent's hides, or NULL
  void *program; // one that hides the agent's, or NULL
};

// The default of every other form calls one of these.
static struct form form__Znwm, form__ZnwmSt11align_val_t, form__ZdlPv, form__ZdlPvSt11align_val_t;
static _Atomic bool found;

static new_function *runtime_new(const char *name, const void *caller) {
  const char *paths[] = {loader_path(caller), "libstdc++.so.6", "libc++.so.1"};
  void *function = NULL;
  for (size_t i = 0; !function && i < COUNT(paths); i++) function = loader_function(paths[i], name);
  return (new_function *)function;
}

static void *default_new(const struct form *f, bool aligned, bool throws, size_t size, uintptr_t second, uintptr_t third, const void *caller) {
  const struct form *basic = aligned ? &form__ZnwmSt11align_val_t : &form__Znwm;
  if (f != basic && basic->program) return ((new_function *)basic->program)(size, second, third);
  void *block = NULL;
  if (!aligned) block = malloc(MAX(size, 1));
  else if (posix_memalign(&block, MAX(second, sizeof block), MAX(size, 1))) block = NULL;
  if (block) return block;
  // The runtime calls the new-handler, and throws. Its other forms would only come back here.
  new_function *function = runtime_new(throws ? basic->name : f->name, caller);
  if (!function && throws) abort();
  return function ? function(size, second, third) : NULL;
}

static void default_delete(const struct form *f, void *block, uintptr_t alignment) {
  const struct form *basic = alignment ? &form__ZdlPvSt11align_val_t : &form__ZdlPv;
  if (f != basic && basic->program) ((delete_function *)basic->program)(block, alignment, 0);
  else free(block);
}

static inline void *next_of(const struct form *f) {
  if (__builtin_expect(!found, 0)) heap_find_operators();
  return f->next;
}

#define FORM(type, name, first)                                                                                  \
  static struct form form_##name = {#name, 0, 0};                                                                \
  static struct form *const listed_##name __attribute__((used, section("hpcimb_operators"))) = &form_##name;     \
  __attribute__((visibility("default"))) type name(first, uintptr_t second, uintptr_t third);                    \
  type name(first, uintptr_t second, uintptr_t third)

#define NEW(name, aligned, throws)                                                                               \
  FORM(void *, name, size_t size) {                                                                              \
    new_function *next = (new_function *)next_of(&form_##name);                                                  \
    if (!next) return default_new(&form_##name, aligned, throws, size, second, third, __builtin_return_address(0)); \
    return heap_on() ? COUNTED(next(size, second, third), size) : next(size, second, third);                     \
  }

#define DELETE(name, alignment)                                       \
  FORM(void, name, void *block) {                                     \
    delete_function *next = (delete_function *)next_of(&form_##name); \
    heap_forget(block);                                               \
    if (next) next(block, second, third);                             \
    else default_delete(&form_##name, block, alignment);              \
  }

#define NEWS(name)                       \
  NEW(name, false, true)                 \
  NEW(name##RKSt9nothrow_t, false, false) \
  NEW(name##St11align_val_t, true, true) \
  NEW(name##St11align_val_tRKSt9nothrow_t, true, false)
NEWS(_Znwm)
NEWS(_Znam)

#define DELETES(name)                                 \
  DELETE(name, 0)                                     \
  DELETE(name##m, 0)                                  \
  DELETE(name##RKSt9nothrow_t, 0)                     \
  DELETE(name##St11align_val_t, second)               \
  DELETE(name##St11align_val_tRKSt9nothrow_t, second) \
  DELETE(name##mSt11align_val_t, third)
DELETES(_ZdlPv)
DELETES(_ZdaPv)

// They are looked for once: a runtime that comes later may also go again.
void heap_find_operators(void) {
  extern struct form *const __start_hpcimb_operators[] __attribute__((visibility("hidden")));
  extern struct form *const __stop_hpcimb_operators[] __attribute__((visibility("hidden")));
  if (found) return;
  int error = errno;
  for (struct form *const *f = __start_hpcimb_operators; f < __stop_hpcimb_operators; f++) {
    (*f)->next = dlsym(RTLD_NEXT, (*f)->name);
    if (!(*f)->next) (*f)->program = heap_program_function((*f)->name);
  }
  while (dlerror()) {}
  errno = error;
  found = true;
}
#endif
