// build: -O2 -pthread
// Many threads fork, or fail to exec, while one exits or execs.
#include "check.h"

static void *forks(void *a) {
  for (;;) CHECK(IN_CHILD(spin_wall(0.001)) == 0);
  return a;
}

static void *execs(void *a) {
  for (;;) CHECK(execl("/nonexistent", "none", (char *)0) == -1 && errno == ENOENT);
  return a;
}

static void race(int round) {
  for (int i = 0; i < 3; i++) start(forks, 0);
  for (int i = 0; round % 4 < 2 && i < 2; i++) start(execs, 0);
  spin_wall(0.02);
  if (round % 2) execl("/bin/sh", "sh", "-c", "exit 5", (char *)0);
  exit(5);
}

int main(void) {
  for (int round = 0; round < 8; round++) {
    double began = now();
    CHECK(IN_CHILD(race(round)) == 5 << 8);
    CHECK(now() - began < 4); // the agent gives up a wait after 5 s
  }
  puts("OK");
}
