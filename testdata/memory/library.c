// Allocates before the agent's constructor, and frees after its destructor.
#include <stdlib.h>

static void *volatile table;

static __attribute__((constructor)) void make_table(void) { table = malloc(2001); }
static __attribute__((destructor)) void drop_table(void) { free(table); }
