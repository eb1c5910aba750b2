// Lets a thread act only once another is asleep in its call, so that what is recorded does not depend on timing.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SCENE __attribute__((noinline))

static inline int own_id(void) { return (int)syscall(SYS_gettid); }

static inline int is_asleep(int id) {
  char path[64], text[512];
  snprintf(path, sizeof path, "/proc/%d/stat", id);
  FILE *file = fopen(path, "r");
  if (!file || !fgets(text, sizeof text, file)) abort();
  fclose(file);
  return strrchr(text, ')')[2] == 'S';
}

// A thread also sleeps briefly for other reasons, so it must be seen to stay so.
static inline void await_sleep_of(int id) {
  for (int seen = 0; seen < 3; usleep(1000)) seen = is_asleep(id) ? seen + 1 : 0;
}
