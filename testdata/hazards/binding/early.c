// A library that is loaded with the program. Its IFUNC resolver runs before the agent is relocated,
// it has a variable and a function under names that libc has too, and it compares pointers to functions.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

int close(int fd);

static int one(void) { return 1; }

static int (*choose(void))(void) { return close(open("/dev/null", O_RDONLY)) ? NULL : one; }
static int chosen(void) __attribute__((ifunc("choose")));

int daemon = 10;
__attribute__((noinline)) int sigset(int a, int b, int c, int d, int e) { return a + b + c + d + e; }

struct {
  int (*close)(FILE *);
  void (*release)(void *);
} hooks = {fclose, free};

int sum(void) {
  return chosen() + daemon++ + sigset(0, 0, 0, 0, 100) + 1000 * (hooks.close == fclose && hooks.release == free);
}
