// build: -O2
// A program with one thread finds one, however and whenever it counts. Python does so at each fork.
#include "check.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

static void count(void) {
  char text[8192] = {0}, path[64];
  int threads = 0;
  FILE *file = fopen("/proc/self/stat", "r");
  CHECK(file && fread(text, 1, sizeof text - 1, file) && !fclose(file));
  const char *field = strrchr(text, ')');
  for (int number = 2; number < 20; number++) field = strchr(field + 1, ' ');
  CHECK(atoi(field) == 1);

  sprintf(path, "/proc/%d/status", getpid());
  int fd = open(path, O_RDONLY);
  CHECK(read(fd, text, sizeof text - 1) > 0 && !close(fd) && strstr(text, "\nThreads:\t1\n"));

  DIR *folder = opendir("/proc/self/task");
  for (struct dirent *entry; (entry = readdir(folder));) threads += entry->d_name[0] != '.';
  CHECK(threads == 1 && !closedir(folder));
}

int main(void) {
  for (int i = 0; i < 5; i++) {
    count();
    CHECK(IN_CHILD(count()) == 0);
    spin(0.02);
  }
  CHECK(fopen("/proc/self/stat", "r")); // and is never closed
  spin(0.02);
  puts("OK");
}
