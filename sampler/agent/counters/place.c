// Where each thread runs: its CPU, that CPU's NUMA node, and how often it has moved.
#include <errno.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/text.h"
#include "core/journal.h"
#include "core/output/output.h"
#include "core/threads.h"
#include "counters/counters.h"

enum { MAX_CPUS = 8192 }; // the kernel's own limit

static bool note_node(int folder, const char *name, void *node) {
  const char *number = text_after(name, "node");
  (void)folder;
  if (number && *number >= '0' && *number <= '9') *(int *)node = (int)text_number(&number);
  return true;
}

// find_node returns the N of the link "nodeN" in a CPU's folder, or minus an errno.
static int find_node(int processor) {
  static char buffer[PATH_SIZE] BULK;
  struct line path = LINE(buffer);
  line_add(&path, counter_settings.sysfs);
  line_add(&path, "/devices/system/cpu/cpu");
  line_add_number(&path, (uint64_t)processor);
  int node = -ENOENT, error = proc_folder(buffer, note_node, &node);
  return error ? -error : node;
}

// node_of returns one more than a CPU's NUMA node, or 0 if that is unknown.
static uint64_t node_of(const struct thread *t, int processor) {
  static int16_t known[MAX_CPUS] BULK; // likewise, or minus an errno
  if (processor < 0 || processor >= MAX_CPUS) return 0;
  if (!known[processor]) {
    int node = find_node(processor);
    known[processor] = (int16_t)(node + (node >= 0));
  }
  counters_absent(t, COUNTER_NUMA, -known[processor]);
  return (uint64_t)MAX(known[processor], 0);
}

// locate asks the kernel about a live thread, and returns its migrations since the last time.
static uint64_t locate(struct thread *t) {
  static char text[8192] BULK;
  struct thread_counters *c = counters_of(t);
  uint64_t before = c->migrations;
  int unplaced = proc_read_task(t->tid, "/stat", NULL, text, sizeof text);
  const char *field = stat_field(text, STAT_PROCESSOR);
  if (!unplaced && (*field < '0' || *field > '9')) unplaced = ENODATA;
  c->processor = unplaced ? -1 : (int)text_number(&field);
  int uncounted = proc_read_task(t->tid, "/sched", NULL, text, sizeof text);
  if (!uncounted) uncounted = proc_field(text, "se.nr_migrations", &c->migrations);
  // A thread that has just ended has no files, which is no fault.
  if ((unplaced || uncounted) && t->state == THREAD_LIVE && clock_cpu_of(t->tid) >= 0) {
    counters_absent(t, COUNTER_PLACE, unplaced);
    counters_absent(t, COUNTER_MIGRATIONS, uncounted);
  }
  return c->migrations - before;
}

void place_open(struct thread *t) {
  struct thread_counters *c = counters_of(t);
  if (!c) return;
  c->wall = t->account.wall;
  c->cpu = t->account.cpu;
  c->processor = -1;
  c->migrations = 0;
  if (t->state == THREAD_LIVE) locate(t);
  journal_begin_entry(t, STREAM_COUNTERS, ENTRY_FIRST_PLACE);
  output_numbers(NUMBERS((uint64_t)(c->wall / MICROSECOND), (uint64_t)(c->processor + 1)));
  output_end();
}

void place_write(struct thread *t) {
  struct thread_counters *c = counters_of(t);
  if (!c) return;
  bool ended = t->state == THREAD_ENDED;
  nanos wall = ended ? t->end_wall : clock_now(), cpu = ended ? t->end_cpu : clock_cpu_of(t->tid);
  if (cpu < c->cpu || wall < c->wall) return;
  uint64_t migrations = !ended && cpu != c->cpu ? locate(t) : 0;
  if (ended && c->end_processor) {
    c->processor = (int)c->end_processor - 1;
    c->end_processor = 0;
  }
  uint64_t node = node_of(t, c->processor);
  journal_begin_entry(t, STREAM_COUNTERS, ENTRY_PLACE);
  output_number((uint64_t)(wall / MICROSECOND - c->wall / MICROSECOND));
  output_number((uint64_t)(cpu / MICROSECOND - c->cpu / MICROSECOND));
  output_numbers(NUMBERS((uint64_t)(c->processor + 1), node, migrations));
  output_end();
  c->wall = wall;
  c->cpu = cpu;
}
