/* With second.c: a library of functions that are hard to name. */
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

KEEP static int helper(int x) { return x * 3; }
KEEP int first(int x) { return helper(x) + 1; }

KEEP int __lib_fetch(int x) { return x - 5; }
int __fetch(int) __attribute__((alias("__lib_fetch")));
int fetch(int) __attribute__((weak, alias("__lib_fetch")));
int fetch64(int) __attribute__((weak, alias("__lib_fetch")));

KEEP int splits(int x) {
    if (x == 42) abort();
    return x + 7;
}

__attribute__((noinline)) static int cloned(int *x, int k) { return rand() * *x + k; }
KEEP int calls_clone(int x) { return cloned(&x, 9) + 1; }

KEEP int underscore_(int x) { return x ^ 9; }
KEEP int mpi_barrier_(int x) { return x ^ 11; }

int PMPI_Allreduce(void), mpi_wait_(void), mpi_setup_(void);
KEEP int calls_import(void) { return getpid() + 1; }
KEEP int calls_pmpi(void) { return PMPI_Allreduce() + 1; }
KEEP int calls_fortran_mpi(void) { return mpi_wait_() + 1; }
KEEP int calls_lookalike(void) { return mpi_setup_() + 1; }
KEEP int calls_pointer(int (*f)(void)) { return f() + 1; }

/* Taking an import's address makes GNU ld put its stub in .plt.got. */
KEEP void *takes_address(void) { return getppid; }
KEEP int calls_taken(void) { return getppid() + 1; }

static void *choose(void) { return helper; }
static int chosen(int) __attribute__((ifunc("choose")));
KEEP int calls_chosen(int x) { return chosen(x) + 1; }

KEEP static int forwards(void) { return getuid(); }
KEEP int calls_forwarder(void) { return forwards() + 1; }
