// The node's energy meters. Of powercap's RAPL zones, a package includes its "core" and "uncore" but
// not its "dram"; "psys" overlaps the packages, and "intel-rapl-mmio" repeats them. So only packages
// and their DRAM are read. Cray's meter covers the whole node.
#include <errno.h>

#include "base/proc.h"
#include "base/text.h"
#include "counters/counters.h"

enum { MAX_ZONES = 16, MAX_SUBZONES = 4, NO_SUBZONE = -1 }; // a zone's number is one hexadecimal digit
enum { PACKAGE, DRAM, NODE, KINDS };                         // in the order of enum counter

static struct meter {
  int kind, zone, subzone;
  bool read;
  uint64_t range, last, total; // in microjoules
} meters[2 * MAX_ZONES + 1] BULK;
static unsigned meter_count;
static char text[64]; // of the file last read

static int fetch_number(const struct meter *m, const char *name, uint64_t *value) {
  static char buffer[PATH_SIZE] BULK;
  struct line path = LINE(buffer);
  line_add(&path, counter_settings.sysfs);
  line_add(&path, m->kind == NODE ? "/cray/pm_counters" : "/class/powercap/intel-rapl");
  const int numbers[] = {m->zone, m->subzone};
  for (size_t i = 0; i < COUNT(numbers) && m->kind != NODE && numbers[i] >= 0; i++)
    line_add(&path, (char[]){':', "0123456789abcdef"[numbers[i]], 0});
  line_add(&path, name);
  int error = proc_read(buffer, text, sizeof text);
  return error || !value ? error : proc_field(text, "", value);
}

// named leaves the zone's name in `text`.
static bool named(const struct meter *m) { return !fetch_number(m, "/name", NULL); }

static void add_zone(struct meter m) {
  fetch_number(&m, "/max_energy_range_uj", &m.range);
  if (meter_count < COUNT(meters)) meters[meter_count++] = m;
}

void energy_start(void) {
  meter_count = 0;
  meters[meter_count++] = (struct meter){.kind = NODE};
  for (struct meter m = {.kind = PACKAGE, .subzone = NO_SUBZONE}; m.zone < MAX_ZONES && named(&m); m.zone++) {
    if (!text_after(text, "package")) continue;
    add_zone(m);
    struct meter part = {.kind = DRAM, .zone = m.zone};
    for (; part.subzone < MAX_SUBZONES && named(&part); part.subzone++)
      if (text_after(text, "dram")) add_zone(part);
  }
}

static int advance(struct meter *m) {
  uint64_t value = 0;
  int error = fetch_number(m, m->kind == NODE ? "/energy" : "/energy_uj", &value);
  if (error) return error;
  if (m->kind == NODE) value *= 1000000;
  if (m->read && value >= m->last) m->total += value - m->last;
  else if (m->read && m->range >= m->last) m->total += m->range - m->last + value; // it has wrapped round
  m->last = value;
  m->read = true;
  return 0;
}

void energy_poll(uint64_t *microjoules, int *errors) {
  bool found[KINDS] = {false};
  for (int kind = 0; kind < KINDS; kind++) {
    microjoules[kind] = 0;
    errors[kind] = 0;
  }
  for (struct meter *m = meters; m < meters + meter_count; m++) {
    int error = advance(m);
    if (error) errors[m->kind] = error; // a sum of some packages would pass for that of all
    microjoules[m->kind] += m->total;
    found[m->kind] = true;
  }
  for (int kind = 0; kind < KINDS; kind++)
    if (!found[kind]) errors[kind] = ENOENT;
}
