// build: -O2
// A blocking write to a full pipe or socket returns a short count, not EINTR: silent data loss.
#include "check.h"

#include <sys/socket.h>
static char buf[1 << 20];

int main(void) {
  for (int sock = 0; sock < 2; sock++) {
    int p[2];
    CHECK((sock ? socketpair(AF_UNIX, SOCK_STREAM, 0, p) : pipe(p)) == 0);
    if (!fork()) {
      close(p[1]);
      spin(0.06);
      while (read(p[0], buf, sizeof buf) > 0) {
      }
      _exit(0);
    }
    CHECK(write(p[1], buf, sizeof buf) == sizeof buf);
    close(p[1]);
    wait(0);
  }
  puts("OK");
}
