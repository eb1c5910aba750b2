// build: -O2
// Only a process with one thread may unshare its memory or enter a user namespace.
#include "check.h"

#include <sched.h>

int main(void) {
  for (int i = 0; i < 5; i++) {
    spin(0.02);
    CHECK(unshare(CLONE_VM) == 0 || errno == EPERM); // containers may forbid the call
    CHECK(syscall(SYS_unshare, CLONE_VM) == 0 || errno == EPERM);
  }
  puts("OK");
}
