// Most samples of a busy thread are one period apart on both clocks, and are stored as a node's
// number alone. What that rounds away is carried forward, so totals are right to the tolerances
// below however long the run. The kernel's ticks are steadier than the delay from a tick to its
// handler, so the stored instants follow the mean of the handler's readings, not each of them.
#include "core/output/entries.h"

#include "base/arena.h"
#include "base/copy.h"
#include "base/encode.h"
#include "core/output/output.h"

// A sample that is further than this from one period after the last is stored with its own times.
#define WALL_TOLERANCE MIN(settings.period / 32, 125 * MICROSECOND)
#define CPU_TOLERANCE (settings.period / 8)

// The stored instants may be off by this much on average. A correction costs about six bytes.
#define BIAS_TOLERANCE (5 * MICROSECOND)
// One reading may be off by this much more by chance: in a virtual machine, the delay varies by tens of microseconds.
#define JITTER (40 * MICROSECOND)
// The mean is of at most so many samples, or it would be slow to notice a change.
enum { BIAS_SAMPLES = 32 };

enum tag { TAG_RUNNING, TAG_IN_KERNEL, TAG_BLOCKED, TAG_EVENT, TAG_REPEAT };
enum { LONGEST_ENTRY = 6 * 10 };

void entries_reset(struct entries *e, uint32_t thread) {
  if (e->total_count) zero_bytes(e->totals, TOTAL_SLOTS * sizeof *e->totals);
  zero_bytes(e, offsetof(struct entries, bytes));
  e->thread = thread;
}

static void write_bytes(struct entries *e) {
  if (!e->size) return;
  tree_write();
  output_begin(RECORD_ENTRIES);
  output_number(e->thread);
  output_raw(e->bytes, e->size);
  output_end();
  e->size = 0;
}

static void put(struct entries *e, uint64_t number) {
  e->size = (size_t)(encode_number(e->bytes + e->size, number) - e->bytes);
}

static void encode(struct entries *e, const struct total *t, bool in_kernel) {
  if (e->size + 2 * LONGEST_ENTRY > sizeof e->bytes) write_bytes(e);
  if (t->regular == 1) put(e, t->at << 1);
  if (t->regular > 1) {
    put(e, t->at << 1 | 1);
    put(e, TAG_REPEAT + t->regular - 2);
  }
  if (!t->wall && !t->cpu && !t->samples) return;
  put(e, t->at << 1 | 1);
  put(e, t->blocked ? TAG_BLOCKED : in_kernel ? TAG_IN_KERNEL : TAG_RUNNING);
  put(e, t->wall);
  if (!t->blocked) put(e, t->cpu);
  put(e, t->samples);
}

static void encode_totals(struct entries *e) {
  for (struct total *t = e->totals; e->total_count; t++) {
    if (!t->used) continue;
    encode(e, t, false);
    *t = (struct total){0};
    e->total_count--;
  }
}

static void add(struct entries *e, const struct total *t, bool in_kernel) {
  if (!settings.traces && !e->totals) e->totals = arena_alloc(TOTAL_SLOTS * sizeof *e->totals);
  if (!e->totals) {
    encode(e, t, in_kernel);
    return;
  }
  if (e->total_count > TOTAL_SLOTS * 3 / 4) encode_totals(e);
  size_t i = t->at % TOTAL_SLOTS;
  while (e->totals[i].used && (e->totals[i].at != t->at || e->totals[i].blocked != t->blocked))
    i = (i + 1) % TOTAL_SLOTS;
  struct total *sum = &e->totals[i];
  e->total_count += !sum->used;
  sum->used = true;
  sum->at = t->at;
  sum->blocked = t->blocked;
  sum->regular += t->regular;
  sum->samples += t->samples;
  sum->wall += t->wall;
  sum->cpu += t->cpu;
}

static void end_block(struct entries *e) {
  if (e->blocked.blocked) add(e, &e->blocked, false);
  e->blocked = (struct total){0};
}

static uint64_t take_microseconds(nanos *owed) {
  nanos whole = MAX(*owed, 0) / MICROSECOND;
  *owed -= whole * MICROSECOND;
  return (uint64_t)whole;
}

static bool near_period(nanos time, nanos tolerance) {
  return time >= settings.period - tolerance && time <= settings.period + tolerance;
}

static void forget_errors(struct entries *e) {
  e->error_sum = 0;
  e->error_count = 0;
}

// correction takes how far a sample is from its regular instant, and returns how far to move that
// instant and all later ones: by the mean of the recent errors once that is beyond chance, else by 0.
static nanos correction(struct entries *e, nanos error) {
  if (e->error_count == BIAS_SAMPLES) {
    e->error_sum /= 2;
    e->error_count /= 2;
  }
  e->error_sum += error;
  e->error_count++;
  if (MAX(e->error_sum, -e->error_sum) <= e->error_count * BIAS_TOLERANCE + JITTER) return 0;
  nanos mean = e->error_sum / e->error_count;
  forget_errors(e);
  return mean;
}

void entries_running(struct entries *e, node at, nanos wall, nanos cpu, enum running kind) {
  struct total t = {.at = at};
  end_block(e);
  e->wall_owed += wall;
  e->cpu_owed += cpu;
  bool on_time = kind != NOT_SAMPLED && near_period(e->wall_owed, WALL_TOLERANCE);
  if (!on_time) forget_errors(e);
  nanos length = on_time ? settings.period + correction(e, e->wall_owed - settings.period) : e->wall_owed;
  if (on_time && length == settings.period && near_period(e->cpu_owed, CPU_TOLERANCE)) {
    t.regular = 1;
    e->wall_owed -= settings.period;
    e->cpu_owed -= settings.period;
  } else {
    t.samples = kind != NOT_SAMPLED;
    t.wall = (uint64_t)(MAX(length, 0) / MICROSECOND);
    e->wall_owed -= (nanos)t.wall * MICROSECOND;
    t.cpu = take_microseconds(&e->cpu_owed);
  }
  add(e, &t, kind == SAMPLED_IN_KERNEL);
}

void entries_blocked(struct entries *e, node at, nanos wall, unsigned observations) {
  if (e->blocked.at != at) end_block(e);
  forget_errors(e);
  e->wall_owed += wall;
  e->blocked.at = at;
  e->blocked.blocked = true;
  e->blocked.wall += take_microseconds(&e->wall_owed);
  e->blocked.samples += observations;
}

static void end_event(struct entries *e) {
  if (!e->event.count) return;
  if (e->size + LONGEST_ENTRY > sizeof e->bytes) write_bytes(e);
  put(e, e->event.at << 1 | 1);
  put(e, TAG_EVENT);
  put(e, (uint64_t)e->event.metric);
  put(e, e->event.count);
  e->event.count = 0;
}

void entries_event(struct entries *e, node at, int metric, uint64_t count) {
  if (!count) return;
  if (e->event.at != at || e->event.metric != metric) end_event(e);
  e->event.at = at;
  e->event.metric = metric;
  e->event.count += count;
  output_keep();
}

void entries_write(struct entries *e) {
  end_event(e);
  end_block(e);
  encode_totals(e);
  write_bytes(e);
}
