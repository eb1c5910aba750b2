// build: -O2 -g -pthread -ldl
// Threads and processes that pass no wrapper or have other ids. Each kind computes in `stray`, and then sleeps.
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>

static __attribute__((noinline)) void *stray(void *unused) {
  spin(0.4);
  CHECK(usleep(200000) == 0);
  return unused;
}

static void in_another_libc(void) {
  void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
  CHECK(libc);
  __typeof__(&pthread_create) create = dlsym(libc, "pthread_create");
  __typeof__(&pthread_join) join = dlsym(libc, "pthread_join");
  if (!create || !join) { // before glibc 2.34
    stray(NULL);
    return;
  }
  pthread_t thread;
  CHECK(create(&thread, NULL, stray, NULL) == 0);
  CHECK(join(thread, NULL) == 0);
}

static void in_another_namespace(void) {
  int status;
  if (unshare(CLONE_NEWPID)) (void)unshare(CLONE_NEWUSER | CLONE_NEWPID); // if neither is allowed, it is a plain child
  pid_t child = fork();
  if (child == 0) {
    stray(NULL);
    exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "namespace")) in_another_namespace();
  else in_another_libc();
  puts("OK");
}
