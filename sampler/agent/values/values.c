// A thread keeps totals, which the observer copies out with each chunk of the file. The thread itself
// journals the ends of steps, ever fewer as they go on, and what it recorded between those. Which
// steps depends on their number alone, so that all ranks choose the same.
#include "values/values.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/copy.h"
#include "base/names.h"
#include "base/text.h"
#include "core/feature.h"
#include "core/journal.h"
#include "core/output/output.h"
#include "core/threads.h"

// internal/journal/values/decode.go has the fields.
enum { STREAM_VALUES = 3 };
enum value_entry { VALUE_NAME = 1, VALUE_TOTALS, VALUE_BATCH, VALUE_MARK, VALUE_LATEST, VALUE_LOST, VALUE_EARLY };

enum {
  MAX_VALUES = 1024, // names of one thread
  MAX_BATCHED = 32,  // those of them that are kept by step
  MARK_BITS = 10,    // every step up to 2^10 has a mark, then 2^9 of each doubling
};

struct totals {
  uint64_t records, not_finite;
  double min, max, sum, last;
};

struct value {
  volatile struct totals totals;
  uint32_t name;
  uint64_t era, batch_records;
  double batch_sum;
  uint64_t written; // the observer's: the calls that the file knows of
};

struct value_table {
  _Atomic unsigned count;
  volatile uint64_t steps, lost;
  volatile nanos step_end;
  uint64_t marked;                      // the last step in the journal
  nanos journalled;                     // the last time there
  uint64_t written_steps, written_lost; // the observer's
  uint16_t places[MAX_NAMES + 1];       // of each name in values, from 1
  struct value values[MAX_VALUES];
};

// The highest step that any thread has journalled. It ends the batches of those that mark none.
static _Atomic uint64_t highest;

static struct value_table *own_table(void) {
  return self ? thread_table(self, STREAM_VALUES, sizeof(struct value_table)) : NULL;
}

static void forget(struct thread *t, bool forked) {
  struct value_table *b = t->tables[STREAM_VALUES];
  (void)forked;
  if (!t->routine) highest = 0; // the first of its process
  if (!b) return;
  for (unsigned i = 0; i < b->count; i++) b->places[b->values[i].name] = 0;
  zero_bytes(b->values, b->count * sizeof *b->values);
  zero_bytes(b, offsetof(struct value_table, places));
}

// A double is stored with its bytes reversed, which makes whole numbers short.
static uint64_t reversed(double value) {
  union {
    double value;
    uint64_t bits;
  } both = {value};
  return __builtin_bswap64(both.bits);
}

#define JOURNAL(kind, ...) journal_write(self, STREAM_VALUES, kind, NUMBERS(__VA_ARGS__), NULL, 0)

static struct value *value_named(struct value_table *b, const char *name, size_t length) {
  if (!length) {
    name = "(unnamed)";
    length = text_length(name);
  }
  unsigned count = atomic_load_explicit(&b->count, memory_order_relaxed);
  // Once this is full, the rest of the process's names are left to regions.
  uint32_t number = count < MAX_VALUES ? names_number(name, length) : names_find(name, length);
  if (b->places[number]) return &b->values[b->places[number] - 1];
  if (!number || count == MAX_VALUES) return NULL;
  if (!count && clock_now() < settings.begin) journal_write(self, STREAM_VALUES, VALUE_EARLY, NULL, 0, NULL, 0);
  b->values[count].name = number;
  b->places[number] = (uint16_t)(count + 1);
  atomic_store_explicit(&b->count, count + 1, memory_order_release);
  return &b->values[count];
}

static void start_batch(struct value_table *b, struct value *v) {
  nanos now = MAX(clock_now(), b->journalled);
  if (JOURNAL(VALUE_BATCH, (uint64_t)(v - b->values), (uint64_t)(now - b->journalled), v->batch_records,
              reversed(v->batch_sum))) {
    b->journalled = now;
    v->batch_records = 0;
    v->batch_sum = 0;
  }
}

// add is a function of its own so that no arithmetic moves out from between the two exchanges around it.
static __attribute__((noinline)) void add(struct value_table *b, struct value *v, double value) {
  volatile struct totals *t = &v->totals;
  if (!__builtin_isfinite(value)) return (void)t->not_finite++;
  uint64_t era = b->marked + atomic_load_explicit(&highest, memory_order_relaxed), records = t->records;
  if (era != v->era && v < b->values + MAX_BATCHED) {
    v->era = era;
    start_batch(b, v);
  }
  v->batch_records++;
  v->batch_sum += value;
  if (!records || value < t->min) t->min = value;
  if (!records || value > t->max) t->max = value;
  t->last = value;
  t->sum += value;
  t->records = records + 1;
}

void values_record(const char *name, size_t length, double value) {
  struct value_table *b = own_table();
  struct value *v = b ? value_named(b, name, length) : NULL;
  if (!v) {
    if (b) b->lost++;
    return;
  }
  uint32_t arithmetic = float_state_exchange(USUAL_FLOAT_STATE);
  add(b, v, value);
  float_state_exchange(arithmetic);
}

void values_step(void) {
  struct value_table *b = own_table();
  if (!b) return;
  uint64_t step = b->steps + 1;
  nanos now = clock_now();
  b->step_end = now;
  b->steps = step;
  if (step >> __builtin_ctzll(step) >> MARK_BITS) return;
  now = MAX(now, b->journalled);
  if (!JOURNAL(VALUE_MARK, step - b->marked, (uint64_t)(now - b->journalled))) return;
  b->marked = step;
  b->journalled = now;
  for (uint64_t seen = highest; seen < step && !atomic_compare_exchange_weak(&highest, &seen, step);) continue;
}

static void begin_entry(const struct thread *t, enum value_entry entry) {
  output_keep();
  journal_begin_entry(t, STREAM_VALUES, entry);
}

// The fields are read against the order of their writing, so last lies between min and max. A
// thread that is still recording may be read a record out of step; later totals replace these.
static void write_value(const struct thread *t, struct value *v, unsigned number) {
  struct totals now;
  now.records = v->totals.records;
  now.not_finite = v->totals.not_finite;
  now.sum = v->totals.sum;
  now.last = v->totals.last;
  now.max = v->totals.max;
  now.min = v->totals.min;
  if (now.records + now.not_finite == v->written) return;
  if (!v->written) {
    struct name name = names_text(v->name);
    begin_entry(t, VALUE_NAME);
    output_number(number);
    output_bytes(name.text, name.length);
    output_end();
  }
  v->written = now.records + now.not_finite;
  begin_entry(t, VALUE_TOTALS);
  output_numbers(NUMBERS(number, now.records, now.not_finite));
  output_numbers(NUMBERS(reversed(now.min), reversed(now.max), reversed(now.sum), reversed(now.last)));
  output_end();
}

// write_totals writes those that have changed.
static void write_totals(struct thread *t) {
  struct value_table *b = t->tables[STREAM_VALUES];
  if (!b) return;
  uint64_t steps = b->steps, lost = b->lost;
  nanos step_end = b->step_end;
  journal_drain(t); // so that no mark before the latest is missing
  for (unsigned i = 0; i < b->count; i++) write_value(t, &b->values[i], i);
  if (steps != b->written_steps) {
    begin_entry(t, VALUE_LATEST);
    output_numbers(NUMBERS(steps, (uint64_t)step_end));
    output_end();
  }
  if (lost != b->written_lost) {
    begin_entry(t, VALUE_LOST);
    output_number(lost);
    output_end();
  }
  b->written_steps = steps;
  b->written_lost = lost;
}

static void write_totals_so_far(struct thread *t, bool final) {
  (void)final;
  write_totals(t);
}

FEATURE(values, .thread_start = forget, .account_write = write_totals_so_far, .account_close = write_totals);
