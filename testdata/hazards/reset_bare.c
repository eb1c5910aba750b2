// build: -O2
// Every signal is set to its default by inline assembly, past all wrappers.
#include "check.h"

int main(void) {
  long action[4] = {0};
  spin(0.02);
  for (int s = 1; s <= 64; s++) bare(SYS_rt_sigaction, s, (long)action, 0, 8);
  spin(0.3);
  puts("OK");
}
