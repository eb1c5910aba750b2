// One thread computes and one sleeps, until the file "pid", which tells whom to stop meanwhile, is removed.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../programs/burn.h"

BURNER(compute)

static FRAME void *slumber(void *unused) {
  for (;;) sleep(1000);
  return unused;
}

int main(void) {
  pthread_t sleeper;
  pthread_create(&sleeper, NULL, slumber, NULL);
  compute(0.1);
  FILE *file = fopen("pid.new", "w");
  if (!file || fprintf(file, "%d", getpid()) < 0 || fclose(file) || rename("pid.new", "pid")) return 1;
  while (!access("pid", F_OK)) compute(0.01);
}
