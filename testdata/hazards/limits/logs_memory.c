// It works, sleeps for a second in all, and reads its status after each step.
#include "../check.h"

static __attribute__((noinline)) void nap(void) { CHECK(usleep(10000) == 0); }

int main(void) {
  for (int step = 0; step < 100; step++) {
    char text[4096];
    spin(0.002), nap();
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(file && fread(text, 1, sizeof text, file) && !fclose(file));
  }
}
