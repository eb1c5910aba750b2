// build: -O2
// An ignored, blocked or pending signal stays so across fork and exec.
#include "check.h"

#include <string.h>

static void prepare(const char *state, int s) {
  sigset_t set;
  sigemptyset(&set), sigaddset(&set, s);
  if (!strcmp(state, "ignored")) signal(s, SIG_IGN);
  else sigprocmask(SIG_BLOCK, &set, 0);
  if (!strcmp(state, "pending")) raise(s);
}

static void verify(const char *state, int s, int may_be_pending) {
  sigset_t mask, pending;
  struct sigaction action;
  spin(0.012);
  sigprocmask(SIG_BLOCK, 0, &mask), sigpending(&pending), sigaction(s, 0, &action);
  CHECK(action.sa_handler == (strcmp(state, "ignored") ? SIG_DFL : SIG_IGN));
  CHECK(sigismember(&mask, s) == (strcmp(state, "ignored") != 0));
  CHECK(sigismember(&pending, s) == (may_be_pending && !strcmp(state, "pending")));
}

int main(int argc, char **argv) {
  if (argc == 3) return verify(argv[1], atoi(argv[2]), 1), 0;
  const char *states[] = {"ignored", "blocked", "pending"};
  for (int i = 0; i < 6; i++) {
    char number[12];
    int s = i < 3 ? SIGPROF : SIGURG;
    snprintf(number, sizeof number, "%d", s);
    CHECK(IN_CHILD(prepare(states[i % 3], s); CHECK(IN_CHILD(verify(states[i % 3], s, 0)) == 0);
                   execl("/proc/self/exe", argv[0], states[i % 3], number, (char *)0); _exit(1)) == 0);
  }
  puts("OK");
}
