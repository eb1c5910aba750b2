// Standing in for a function of libc. A preloaded agent takes its name and finds the original
// through the loader; one that is linked in relies on the linker's --wrap.
#pragma once
#include <dlfcn.h>
#include <errno.h>

#include "agent.h"

// with_errno turns the result of a system call into that of a function of libc.
static inline long with_errno(long result) { return result < 0 ? (errno = (int)-result, -1) : result; }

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

// find_originals looks them all up, since dlsym may not be called from a signal handler or after vfork.
void find_originals(void);

// close_quietly is dlclose for a handle that is known not to be the last one.
void close_quietly(void *handle);

static inline void *original_address(struct original *o) {
  return o->address ? o->address : (o->address = dlsym(RTLD_NEXT, o->name));
}

#define WRAPPER(type, name, parameters)                                                                  \
  static struct original original_##name __attribute__((used, section("hpcimb_originals"))) = {#name, 0}; \
  __attribute__((visibility("default"))) type wrapper_##name parameters __asm__(#name);                  \
  type wrapper_##name parameters
#define REAL(name) ((__typeof__(&wrapper_##name))original_address(&original_##name))

#endif
