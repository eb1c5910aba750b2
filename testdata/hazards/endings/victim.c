// Works for the given number of seconds by the wall clock, and then ends in the given way.
#include "../check.h"

#include <string.h>
#include <sys/resource.h>
#ifdef USE_MPI
#include <mpi.h>
#endif

static __attribute__((noinline)) void labour(double seconds) {
  spin_wall(seconds);
  __asm__ volatile("");
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  const char *way = argv[1];
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifdef USE_MPI
  MPI_Init(&argc, &argv);
#endif
  labour(atof(argv[2]));
#ifdef USE_MPI
  MPI_Abort(MPI_COMM_WORLD, 3);
#endif
  if (!strcmp(way, "SIGKILL")) raise(SIGKILL);
  if (!strcmp(way, "SIGTERM")) raise(SIGTERM);
  if (!strcmp(way, "crash")) *(volatile int *)16 = 0;
  if (!strcmp(way, "_exit")) _exit(3);
  if (!strcmp(way, "quick_exit")) quick_exit(0);
  if (!strcmp(way, "daemon")) CHECK(daemon(1, 1) == 0);
  if (!strcmp(way, "execve")) syscall(SYS_execve, "/bin/true", argv, environ);
}
