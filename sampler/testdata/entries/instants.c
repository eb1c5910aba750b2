// Drives the encoder of entries. It reads "WALL CPU" for each sample, in nanoseconds since the
// sample before, and writes the bytes of the entries. Its argument is the period.
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "core/output/entries.h"
#include "core/output/output.h"

struct settings settings;

void *arena_alloc(size_t size) { return calloc(1, size); }
void tree_write(void) {}
void output_begin(enum record kind) { (void)kind; }
void output_number(uint64_t number) { (void)number; }
void output_raw(const void *data, size_t size) { fwrite(data, 1, size, stdout); }
void output_end(void) {}
void output_keep(void) {}

int main(int argc, char **argv) {
  static struct entries entries;
  if (argc != 2) return 2;
  settings.period = strtol(argv[1], NULL, 10);
  settings.traces = true;
  for (char line[64]; fgets(line, sizeof line, stdin);) {
    char *rest;
    nanos wall = strtol(line, &rest, 10), cpu = strtol(rest, NULL, 10);
    entries_running(&entries, 1, wall, cpu, SAMPLED);
  }
  entries_write(&entries);
  return 0;
}
