// How calls come to the recorder. Both of a function's names are taken, since the bindings for Fortran call either.
#include "mpi/call.h"
#include "wrap/wrap.h"

#ifdef HPCIMB_SHARED

enum verdict { UNCHECKED, UNDERSTOOD, FOREIGN }; // a thunk's memo

static __attribute__((noinline)) void check(struct thunk *k) {
  char name[MAX_VARIANT_NAME];
  int error = errno;
  variant_name((unsigned)k->detail, name);
  __atomic_store_n(&k->memo, (void *)(uintptr_t)(library_understands(name) ? UNDERSTOOD : FOREIGN), __ATOMIC_RELEASE);
  errno = error;
}

static word stand_in(thunk_token token, word a, word b, word c, word d, word e, word f) {
  struct thunk *k = thunk_of(token);
  struct call call;
  call.function = function_of((unsigned)k->detail);
  call.large = k->detail & VARIANT_LARGE;
  call.target = &k->target;
  call.caller = THIS_CALLER;
  word *arguments = call.arguments;
  arguments[0] = 0;
  arguments[1] = a;
  arguments[2] = b;
  arguments[3] = c;
  arguments[4] = d;
  arguments[5] = e;
  arguments[6] = f;
  for (int i = REGISTER_ARGUMENTS; i < call.function->argument_count; i++)
    arguments[1 + i] = ((const volatile word *)call.caller.sp)[i - REGISTER_ARGUMENTS];
  if (!k->memo) check(k);
  return call_intercept(&call, (uintptr_t)__atomic_load_n(&k->memo, __ATOMIC_ACQUIRE) == UNDERSTOOD);
}

static uint64_t detail_of(const char *name) {
  unsigned variant = variant_named(name);
  return variant && call_wanted() ? variant : 0;
}

BOUND_FAMILY(mpi, "MP", "PM", detail_of, stand_in);

#endif
