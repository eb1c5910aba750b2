// Heaps of known shapes. The first argument says which.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

#define CASE(name, ...) \
  static __attribute__((noinline)) void name(long n) { __VA_ARGS__; __asm__ volatile(""); }

CASE(churn, while (n--) kept = malloc(48), free(kept))
CASE(lose, while (n--) kept = malloc(100))
CASE(hold, kept = malloc((size_t)n))
CASE(in_child, if (!fork()) free(kept), hold(n), exit(0); wait(NULL))

int main(int count, char **words) {
  const char *shape = count > 1 ? words[1] : "", *rank = getenv("PMI_RANK");
  if (!strcmp(shape, "sampled")) lose(200000), churn(5000000);
  if (!strcmp(shape, "many")) lose(20000), churn(50000);
  if (!strcmp(shape, "ranks")) hold(rank && *rank == '1' ? 30000000 : 10000000), lose(3);
  if (!strcmp(shape, "children")) hold(1000000), in_child(20000000), in_child(30000000);
  if (!strcmp(shape, "exec")) hold(2000000), execl(words[0], words[0], "ranks", (char *)NULL);
  if (!strcmp(shape, "killed")) hold(50000000), sleep(1), raise(SIGKILL);
  return 0;
}
