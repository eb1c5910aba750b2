// build: -O2 -pthread
// Like OpenBLAS: a fork handler, registered before the agent's, joins the library's threads.
#include "check.h"

static pthread_t worker;
static volatile int stop;

static void *work(void *a) {
  while (!stop) spin(0.001);
  return a;
}

static void shut_down(void) {
  stop = 1;
  pthread_join(worker, 0);
}

static void early(void) { pthread_atfork(shut_down, 0, 0); }
__attribute__((used, section(".preinit_array"))) static void (*const before_libraries)(void) = early;

int main(void) {
  worker = start(work, 0);
  spin(0.03);
  CHECK(IN_CHILD(spin(0.03)) == 0);
  puts("OK");
}
