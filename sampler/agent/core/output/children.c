// The CPU time of the children that a process has waited for. It is all that is known of those that leave no file.
#include <sys/resource.h>

#include "base/clock.h"
#include "core/feature.h"
#include "core/output/output.h"

// So often is it read. A merge spreads it over stretches that are several times as long.
#define READ_EVERY (40 * MILLISECOND)

static struct {
  nanos written, next_read;
} children;

static nanos children_cpu(void) {
  struct rusage usage = {0};
  SYS(SYS_getrusage, RUSAGE_CHILDREN, &usage);
  return timeval_nanos(usage.ru_utime) + timeval_nanos(usage.ru_stime);
}

// The kernel's count goes on through exec.
static void forget(void) {
  children.written = children_cpu();
  children.next_read = 0;
}

static void write_children(bool final) {
  nanos now = clock_now();
  if (!final && now < children.next_read) return;
  children.next_read = now + READ_EVERY;
  nanos cpu = children_cpu();
  if (cpu > children.written && output_has_whole_life()) {
    output_begin(RECORD_CHILDREN);
    output_numbers(NUMBERS((uint64_t)((cpu - children.written) / MICROSECOND), (uint64_t)now));
    output_end();
  }
  children.written = cpu;
}

FEATURE(children, .observer_reset = forget, .after_scan = write_children);
