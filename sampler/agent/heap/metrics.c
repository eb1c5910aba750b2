// Every form of the agent names the heap's metrics if they are wanted. By that a reader knows when one could not give
// them.
#include "core/feature.h"
#include "core/output/output.h"
#include "heap/heap.h"

bool heap_wanted;

static void configure(void) {
  heap_wanted = settings_option("heap");
  settings.exact |= heap_wanted;
}

static void name_metrics(void) {
  static const char *const names[] = {"allocated", "at_peak", "never_freed"};
  for (size_t i = 0; heap_wanted && i < COUNT(names); i++) describe_event(names[i]);
}

FEATURE(heap_metrics, .configure = configure, .describe_process = name_metrics);
