// Does amounts of I/O, work and allocation that are known exactly. Its arguments are steps:
//
//   io        writes 3,000,000 bytes and reads 2,000,000
//   spike     holds 64 MiB for a moment
//   burn      computes for 0.3 s
//   sleep     sleeps for 0.3 s
//   pin       binds this thread, and those it starts, to the CPU that it is on
//   hop       moves to each allowed CPU in turn, 20 times in all
//   thread S  does step S in a thread, which is joined at the end
//   child S   does step S in a child, and waits for it
//   exec      does the rest in a new image
//   leave     ends the first thread, but not the process
//   kill      ends the process by SIGKILL
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static void move_bytes(void) {
  static char block[1000000];
  int fd = open("/dev/zero", O_RDWR);
  for (int i = 0; i < 5; i++)
    if ((i < 3 ? write(fd, block, sizeof block) : read(fd, block, sizeof block)) != sizeof block) _exit(1);
  close(fd);
}

static void bind_to(int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
}

static void hop(void) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int hops = 0, cpu = 0; hops < 20; cpu = (cpu + 1) % CPU_SETSIZE) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    bind_to(cpu), hops++;
    burn(0.02);
  }
}

static void *step(void *name) {
  enum { SPIKE = 64 << 20 };
  if (!strcmp(name, "io")) move_bytes();
  if (!strcmp(name, "spike"))
    munmap(memset(mmap(0, SPIKE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, SPIKE), SPIKE);
  if (!strcmp(name, "burn")) burn(0.3);
  if (!strcmp(name, "sleep")) usleep(300000);
  if (!strcmp(name, "pin")) bind_to(sched_getcpu());
  if (!strcmp(name, "hop")) hop();
  if (!strcmp(name, "leave")) pthread_exit(NULL);
  if (!strcmp(name, "kill")) raise(SIGKILL);
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t threads[16];
  int count = 0;
  for (int i = 1; i < argc; i++) {
    if (!strcmp(argv[i], "thread")) {
      pthread_create(&threads[count++], NULL, step, argv[++i]);
    } else if (!strcmp(argv[i], "child")) {
      if (i++, !fork()) return step(argv[i]), 0;
      wait(NULL);
    } else if (!strcmp(argv[i], "exec")) {
      argv[i] = argv[0];
      return execv(argv[0], argv + i);
    } else {
      step(argv[i]);
    }
  }
  while (count) pthread_join(threads[--count], NULL);
  return 0;
}
