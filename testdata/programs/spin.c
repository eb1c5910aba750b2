// `spin SECONDS` computes for so much CPU time, and prints the name of its parent process.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

BURNER(compute)

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  compute(atof(argv[1]));
  char path[64], name[64];
  snprintf(path, sizeof path, "/proc/%d/comm", (int)getppid());
  FILE *file = fopen(path, "r");
  return !file || !fgets(name, sizeof name, file) || fputs(name, stdout) < 0;
}
