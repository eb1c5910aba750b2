// build: -O2
// A daemon closes its descriptors: the reader sees the end of the pipe while the daemon lives.
#include "check.h"

int main(void) {
  int ended[2], release[2];
  char c;
  CHECK(pipe(ended) == 0 && pipe(release) == 0);
  CHECK(IN_CHILD({
          spin(0.05);
          CHECK(daemon(0, 0) == 0);
          dup2(release[0], 0);
          for (int fd = 3; fd < 64; fd++) close(fd);
          _exit(read(0, &c, 1));
        }) == 0);
  close(ended[1]);
  CHECK(read(ended[0], &c, 1) == 0);
  spin(0.05);
  puts("OK");
}
