// Asks in both usual ways whether there is an OpenMP runtime, or a tool of Kokkos's or OMPT's.
#define _GNU_SOURCE
#include <dlfcn.h>

extern void GOMP_parallel(void) __attribute__((weak)), __kmpc_fork_call(void) __attribute__((weak));
extern void _Znwm(void) __attribute__((weak));

int sum(void) {
  return !!GOMP_parallel + !!__kmpc_fork_call + !!_Znwm + !!dlsym(RTLD_DEFAULT, "GOMP_barrier") +
         !!dlsym(RTLD_DEFAULT, "ompt_start_tool") + !!dlsym(RTLD_DEFAULT, "kokkosp_begin_parallel_for");
}
