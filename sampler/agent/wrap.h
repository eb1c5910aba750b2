// Standing in for a function of libc. A preloaded agent takes its name and finds the original
// through the loader; one that is linked in relies on the linker's --wrap.
#pragma once
#include <dlfcn.h>
#include <errno.h>

#include "agent.h"

// with_errno turns the result of a system call into that of a function of libc.
static inline long with_errno(long result) { return result < 0 ? (errno = (int)-result, -1) : result; }

#define CALLER __builtin_return_address(0)

// UNPACK takes the brackets off a macro's list of parameters.
#define UNPACK(...) __VA_ARGS__

// WRAPPER(type, name, parameters) begins the definition. REAL(name) is the original.
#ifdef HPCIMB_STATIC

#define WRAPPER(type, name, parameters) \
  type __real_##name parameters;        \
  type __wrap_##name parameters;        \
  __attribute__((visibility("default"))) type __wrap_##name parameters
#define REAL(name) __real_##name

#else

struct original {
  const char *name;
  void *volatile address; // threads that race store the same value
};

extern struct original __start_hpcimb_originals[] __attribute__((visibility("hidden")));
extern struct original __stop_hpcimb_originals[] __attribute__((visibility("hidden")));

// find_originals looks them all up, since dlsym may not be called from a signal handler or after vfork.
void find_originals(void);

// loader_path returns the file of the module that holds an address, or NULL.
const char *loader_path(const void *address);

// loader_function finds a function, other than the agent's, from a module that is loaded. `path` may be NULL.
void *loader_function(const char *path, const char *name);

// loader_search finds the function that `caller` would have got, also in a library that came with a local dlopen.
void *loader_search(const char *name, const void *caller);

static inline bool in_agent(const void *code) {
  extern const char __ehdr_start[] __attribute__((visibility("hidden"))), __etext[] __attribute__((visibility("hidden")));
  return (const char *)code >= __ehdr_start && (const char *)code < __etext;
}

static inline void *original_address(struct original *o) {
  return o->address ? o->address : (o->address = dlsym(RTLD_NEXT, o->name));
}

#define WRAPPER(type, name, parameters)                                                                  \
  static struct original original_##name __attribute__((used, section("hpcimb_originals"))) = {#name, 0}; \
  __attribute__((visibility("default"))) type wrapper_##name parameters __asm__(#name);                  \
  type wrapper_##name parameters
#define REAL(name) ((__typeof__(&wrapper_##name))original_address(&original_##name))

#endif
