// Installs an alternate signal stack, as Python's faulthandler and Rust's runtime do, and then finds it untouched.
#include "../check.h"

static char memory[64 << 10];

static __attribute__((constructor)) void install(void) {
  CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, 0) == 0);
}

int sum(void) {
  int touched = 0;
  spin(0.05);
  for (size_t i = 0; i < sizeof memory; i++) touched += ((volatile char *)memory)[i] != 0;
  return touched;
}
