// build: -O2 -pthread
// More blocked threads than the process may open files.
#include "check.h"

#include <sys/resource.h>

static void *rest(void *a) { return usleep(WAIT_MS * 1000), a; }

int main(void) {
  pthread_t t[20];
  CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}) == 0);
  for (int i = 0; i < 20; i++) t[i] = start(rest, 0);
  for (int i = 0; i < 20; i++) pthread_join(t[i], 0);
  puts("OK");
}
