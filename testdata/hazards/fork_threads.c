// build: -O2 -pthread
// fork while another thread holds the loader lock: an agent that takes it in the child hangs.
#include "check.h"

#include <link.h>
static volatile int in, stop;

static int hold(struct dl_phdr_info *i, size_t n, void *a) {
  (void)i, (void)n, (void)a;
  in = 1;
  while (!stop)
    spin(0.001);
  return 1;
}

static void *work(void *a) {
  dl_iterate_phdr(hold, 0);
  return a;
}

int main(void) {
  pthread_t t;
  int st = -1, done = 0;
  pthread_create(&t, 0, work, 0);
  while (!in) {
  }
  pid_t p = fork();
  if (!p) {
    spin(0.08);
    _exit(0);
  }
  stop = 1;
  for (double e = now() + HUNG_SECONDS; now() < e && !done; usleep(1000))
    done = waitpid(p, &st, WNOHANG) == p;
  if (!done) kill(p, SIGKILL);
  CHECK(done && st == 0);
  pthread_join(t, 0);
  puts("OK");
}
