// How calls come to the recorder. Both of a function's names are taken, since the bindings for Fortran call either.
#include "core/observer/flush_request.h"
#include "mpi/call.h"
#include "wrap/thunks.h"
#include "wrap/wrap.h"

enum verdict { UNCHECKED, UNDERSTOOD, FOREIGN }; // a thunk's memo

// meet precedes the first call through a thunk.
static __attribute__((noinline)) void meet(struct thunk *k) {
  char name[MAX_VARIANT_NAME];
  int error = errno;
  function_prepare((unsigned)k->detail);
  variant_name((unsigned)k->detail, name);
  __atomic_store_n(&k->memo, (void *)(uintptr_t)(library_understands(name) ? UNDERSTOOD : FOREIGN), __ATOMIC_RELEASE);
  // MPI_Abort has the launcher kill the process, which would lose its last second.
  if (function_of((unsigned)k->detail)->family == FAMILY_ABORT && agent_active()) flush_request_own();
  errno = error;
}

// mpi_stand_in is the wrapper of all the thunks, whose detail is a variant. Further arguments lie on the stack.
word mpi_stand_in(thunk_token token, word a, word b, word c, word d, word e, word f);
word mpi_stand_in(thunk_token token, word a, word b, word c, word d, word e, word f) {
  struct thunk *k = thunk_of(token);
  if (!__atomic_load_n(&k->memo, __ATOMIC_ACQUIRE)) meet(k);
  struct call call;
  _Static_assert(FEW_ARGUMENTS == 7, "one more than are named here");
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
  const volatile word *stacked = (const word *)call.caller.sp; // the caller's frame has at least one word
  arguments[FEW_ARGUMENTS] = stacked[0];
  for (int i = FEW_ARGUMENTS + 1; i <= call.function->argument_count; i++) arguments[i] = stacked[i - FEW_ARGUMENTS];
  return call_intercept(&call, (uintptr_t)k->memo == UNDERSTOOD);
}

#ifdef HPCIMB_SHARED

static uint64_t detail_of(const char *name) {
  unsigned variant = variant_named(name);
  return variant && settings_number("traces", 1) ? variant : 0;
}

BOUND_FAMILY(mpi, "MP", "PM", detail_of, mpi_stand_in);

#else

// All variants, in the order of their numbers. `hpcimb link` has the linker use those that the MPI defines.
_Static_assert(VARIANT_NUMBER == 4 && VARIANT_LARGE == 1 && VARIANT_PROFILING == 2, "the thunks are numbered so");
#define FUNCTION(name, ...)                                                                           \
  LINKED_THUNK("MPI_" #name, "mpi_stand_in") LINKED_THUNK("MPI_" #name "_c", "mpi_stand_in")          \
  LINKED_THUNK("PMPI_" #name, "mpi_stand_in") LINKED_THUNK("PMPI_" #name "_c", "mpi_stand_in")
__asm__(LINKED_THUNKS_FROM(4)
#include "mpi/functions.inc"
);
#undef FUNCTION

#endif
