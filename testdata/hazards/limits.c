// build: -O2 -pthread
// With no address space, processes or descriptors to spare, the program still runs.
#include "check.h"

#include <sys/resource.h>

static void limit(int resource, rlim_t value) { CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0); }

int main(void) {
  CHECK(IN_CHILD(limit(RLIMIT_AS, 0), spin(0.03)) == 0);
  CHECK(IN_CHILD(limit(RLIMIT_NOFILE, 0), spin(0.03)) == 0);
  CHECK(IN_CHILD(limit(RLIMIT_NPROC, 0); CHECK(setuid(getuid()) == 0); spin(0.03)) == 0);
  spin(0.05);
  puts("OK");
}
