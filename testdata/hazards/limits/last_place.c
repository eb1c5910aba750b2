// It allows itself one more thread or process than it has, and makes one. A new user namespace starts the count afresh.
#include "../check.h"

#include <sched.h>
#include <sys/resource.h>

static void *nothing(void *unused) { return unused; }

int main(int argc, char **argv) {
  enum { NOBODY = 65534, UNAVAILABLE = 77 };
  if (!getuid() && (setgid(NOBODY) || setuid(NOBODY))) return UNAVAILABLE; // root has no limit
  if (unshare(CLONE_NEWUSER)) return UNAVAILABLE;
  CHECK(argc == 2 && setrlimit(RLIMIT_NPROC, &(struct rlimit){2, 2}) == 0);
  if (argv[1][0] == 't') pthread_join(start(nothing, 0), 0);
  else CHECK(IN_CHILD() == 0);
  puts("OK");
}
