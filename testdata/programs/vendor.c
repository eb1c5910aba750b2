// A library to be stripped: its work is two unnamed frames below the one exported function.
#include "burn.h"

static BURNER(secret_kernel)

static __attribute__((noipa)) void secret_driver(int size) {
  volatile char buffer[size];
  buffer[0] = 1;
  secret_kernel(0.2 * buffer[0]);
  NO_TAIL_CALL();
}

long vendor_solve(void) {
  secret_driver(1000);
  return 1;
}
