// build: -O2
// vfork, posix_spawn, system and popen; a vfork child shares the agent's memory.
#include "check.h"

#include <spawn.h>

int main(void) {
  for (int i = 0; i < 8; i++) {
    int st;
    char b[8];
    pid_t p = vfork();
    if (!p) {
      execl("/bin/true", "true", (char *)0);
      _exit(9);
    }
    CHECK(waitpid(p, &st, 0) == p && st == 0);
    CHECK(posix_spawn(&p, "/bin/true", 0, 0, (char *[]){"true", 0}, environ) == 0);
    CHECK(waitpid(p, &st, 0) == p && st == 0);
    CHECK(system("exit 3") == 3 << 8);
    FILE *f = popen("echo hi", "r");
    CHECK(f && fgets(b, sizeof b, f) && pclose(f) == 0);
    spin(0.01);
  }
  puts("OK");
}
