// build: -O2 -pthread
// A program locks all its memory, and uses up its limit on that.
#include "check.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

static long status(const char *label) {
  char line[256];
  long kilobytes = -1;
  FILE *file = fopen("/proc/self/status", "r");
  while (file && fgets(line, sizeof line, file))
    if (!strncmp(line, label, strlen(label))) kilobytes = atol(line + strlen(label));
  CHECK(file && !fclose(file) && kilobytes >= 0);
  return kilobytes << 10;
}

static void *work(void *unused) { return spin(0.03), unused; }

int main(void) {
  enum { LIMIT = 4 << 20, SLACK = 512 << 10 }; // the program takes about 3 MB
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct powers[2];
  CHECK(syscall(SYS_capget, &header, powers) == 0);
  powers[0].effective &= ~(1u << CAP_IPC_LOCK);
  CHECK(syscall(SYS_capset, &header, powers) == 0);
  if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LIMIT, LIMIT})) { // the system allows less
    spin(0.05);
    puts("OK");
    return 0;
  }
  spin(0.03);
  CHECK(syscall(SYS_mlockall, MCL_CURRENT) == 0 && munlockall() == 0);
  CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
  CHECK(status("VmLck:") > 2 << 20);
  long rest = LIMIT - SLACK - status("VmLck:");
  CHECK(mmap(0, rest, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  pthread_attr_t small;
  pthread_t threads[8];
  CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 32 << 10));
  for (int i = 0; i < 8; i++) CHECK(pthread_create(&threads[i], &small, work, 0) == 0);
  for (int i = 0; i < 8; i++) pthread_join(threads[i], 0);

  CHECK(munlockall() == 0 && mmap(0, LIMIT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  CHECK(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM);
  puts("OK");
}
