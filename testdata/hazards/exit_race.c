// build: -O2 -pthread
// Many threads fork, or fail to exec, while one exits or execs.
#include "check.h"

static void *forks(void *a) {
  for (;;) CHECK(IN_CHILD(spin_wall(0.001)) == 0);
  return a;
}

// The agent lets an exit go before other threads' execs. Execs take no turns, and so these leave gaps for a real one.
static void *execs(void *leave_gaps) {
  for (;;) {
    CHECK(execl("/nonexistent", "none", (char *)0) == -1 && errno == ENOENT);
    if (leave_gaps) usleep(2000);
  }
  return 0;
}

static void race(int round) {
  for (int i = 0; i < 3; i++) start(forks, 0);
  long ends_by_exec = round % 2;
  for (int i = 0; round % 4 < 2 && i < 2; i++) start(execs, (void *)ends_by_exec);
  spin_wall(0.02);
  if (ends_by_exec) execl("/bin/sh", "sh", "-c", "exit 5", (char *)0);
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
