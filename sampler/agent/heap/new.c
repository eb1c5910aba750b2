// The stand-ins for C++'s operators new and delete, which jemalloc and tcmalloc serve without malloc.
#include "heap/sample.h"

#ifdef HPCIMB_HEAP
#include "wrap/wrap.h"

// The arguments that may follow the first are all words, so one signature passes on any of them.
#define NEW(name)                                                                  \
  BOUND_WRAPPER(void *, name, (size_t size, uintptr_t second, uintptr_t third)) {  \
    if (!heap_on() || heap_own_operators) return BOUND(name)(size, second, third); \
    return COUNTED(BOUND(name)(size, second, third), size);                        \
  }

#define DELETE(name)                                                            \
  BOUND_WRAPPER(void, name, (void *block, uintptr_t second, uintptr_t third)) { \
    heap_forget(block);                                                         \
    BOUND(name)(block, second, third);                                          \
  }

#define NEWS(name)           \
  NEW(name)                  \
  NEW(name##RKSt9nothrow_t)  \
  NEW(name##St11align_val_t) \
  NEW(name##St11align_val_tRKSt9nothrow_t)
NEWS(_Znwm)
NEWS(_Znam)

#define DELETES(name)                         \
  DELETE(name)                                \
  DELETE(name##m)                             \
  DELETE(name##RKSt9nothrow_t)                \
  DELETE(name##St11align_val_t)               \
  DELETE(name##St11align_val_tRKSt9nothrow_t) \
  DELETE(name##mSt11align_val_t)
DELETES(_ZdlPv)
DELETES(_ZdaPv)
#endif
