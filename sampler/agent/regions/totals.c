// The observer's part of named regions.
#include "base/clock.h"
#include "base/names.h"
#include "core/journal.h"
#include "core/output/output.h"
#include "core/pause.h"
#include "core/threads.h"
#include "regions/table.h"

// internal/journal/regions/decode.go has the fields.
enum entry { ENTRY_PATH = 1, ENTRY_TOTALS, ENTRY_FAULTS };

enum { ENTRIES_PER_RECORD = 64 }; // even of the longest names, they fit

static struct name name_of(uint32_t number) {
  static const char others[] = "[other regions]";
  return number ? names_text(number) : (struct name){others, sizeof others - 1};
}

void named_announce(frame f) {
  static uint32_t announced[MAX_NAMES + 1] BULK; // one more than the generation
  uint64_t number = f - make_frame(MODULE_MARKER, NAME_MARKERS, false);
  if (number > MAX_NAMES || announced[number] == journal_generation + 1) return;
  announced[number] = journal_generation + 1;
  struct name name = name_of((uint32_t)number);
  output_begin(RECORD_MARKER_NAME);
  output_number(NAME_MARKERS + number);
  output_bytes(name.text, name.length);
  output_end();
}

// running_until is `now`, unless other threads have ended all instances of a path.
static nanos running_until(const struct named_table *b, uint32_t path, nanos now) {
  nanos last = 0;
  for (const struct instance *r = b->running; r < b->running + MAX_RUNNING; r++)
    if (r->id && r->path == path) last = MAX(last, has_ended(r) ? r->ended_at : now);
  return last ? last : now;
}

// catch_up adds what has happened to a path since the last look, if that is `wanted`, and returns whether anything has.
static bool catch_up(struct named_table *b, uint32_t path, nanos now, bool wanted) {
  struct reported *r = &b->reported.paths[path];
  uint64_t count = b->totals[path].count;
  stopwatch watch = b->totals[path].time;
  nanos time = stopwatch_time(watch, stopwatch_runs(watch) ? running_until(b, path, now) : now);
  if (count == r->seen_count && time == r->seen_time) return false;
  if (wanted) {
    r->count += count - r->seen_count;
    r->time += time - r->seen_time;
  }
  r->seen_count = count;
  r->seen_time = time;
  return true;
}

void named_skip(struct thread *t) {
  struct named_table *b = named_of(t);
  nanos now = b ? pause_measured(clock_now()) : 0;
  for (uint32_t path = 1; b && path < path_count; path++) catch_up(b, path, now, false);
}

struct writer {
  struct thread *thread;
  unsigned entries;
};

static void begin_entry(struct writer *w, enum entry entry) {
  unsigned earlier = w->entries++;
  if (earlier % ENTRIES_PER_RECORD) return output_entry(entry);
  if (earlier) output_end();
  output_keep();
  journal_begin_entry(w->thread, STREAM_REGIONS, entry);
}

static void define(struct writer *w, uint32_t path) {
  struct reported *r = &named_of(w->thread)->reported.paths[path];
  if (!path || r->defined) return;
  r->defined = true;
  define(w, paths[path].parent);
  struct name name = name_of(paths[path].name);
  begin_entry(w, ENTRY_PATH);
  output_numbers(NUMBERS(path, paths[path].parent));
  output_bytes(name.text, name.length);
}

static void write_faults(struct writer *w, struct named_table *b, bool final) {
  uint64_t faults[FAULTS];
  bool changed = false;
  for (unsigned i = 0; i < FAULTS; i++) faults[i] = b->faults[i];
  for (const struct instance *r = b->running; final && r < b->running + MAX_RUNNING; r++)
    faults[FAULT_OPEN] += r->id && !has_ended(r) && !r->inherited;
  for (unsigned i = 0; i < FAULTS; i++) changed |= faults[i] != b->reported.faults[i];
  if (!changed) return;
  begin_entry(w, ENTRY_FAULTS);
  for (unsigned i = 0; i < FAULTS; i++) {
    b->reported.faults[i] = faults[i];
    output_number(faults[i]);
  }
}

void named_write_totals(struct thread *t, bool final) {
  struct named_table *b = named_of(t);
  if (!b) return;
  struct writer w = {t, 0};
  nanos now = t->state == THREAD_ENDED ? t->end_wall : clock_now();
  for (uint32_t path = 1; path < path_count; path++) {
    if (!catch_up(b, path, pause_measured(now), true)) continue;
    const struct reported *r = &b->reported.paths[path];
    define(&w, path);
    begin_entry(&w, ENTRY_TOTALS);
    output_numbers(NUMBERS(path, r->count, (uint64_t)MAX(r->time, 0)));
  }
  write_faults(&w, b, final && now < settings.end);
  if (w.entries) output_end();
}
