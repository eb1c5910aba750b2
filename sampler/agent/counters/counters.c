// The kernel counts for a process all that its threads do, and the observer is one of them. So each
// reading takes the observer's own counts too, and keeps only the difference.
#include "counters/counters.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/copy.h"
#include "base/proc.h"
#include "base/text.h"
#include "core/feature.h"
#include "core/journal.h"
#include "core/output/output.h"
#include "core/threads.h"

#define USUAL_INTERVAL (100 * MILLISECOND)
#define STEADY_FOR (20 * SECOND) // then the interval grows with the age, so a day takes 2,000 readings

// Reading a RAPL meter interrupts a CPU of its package, and every rank of the node does it.
// The fastest meter takes some minutes to wrap round.
#define ENERGY_AT_MOST_EVERY SECOND
#define ENERGY_AT_LEAST_EVERY (20 * SECOND)

enum {
  USUAL_REST = 200,      // times as long as a reading took, so that many threads cost no more than 0.5% of a CPU
  NOTABLE_BYTES = 1 << 20, // make a brief process worth a file
  SUMS = COUNTER_RESIDENT, // the counters before this one add up for the process
};

struct reading {
  nanos time;
  uint64_t values[COUNTER_PLACE];
  int errors[COUNTER_PLACE]; // 0, an errno, or SKIPPED
};
enum { SKIPPED = -1 };

static struct {
  nanos started, next, polled, next_look;
  bool thread_ended;    // since I/O was last read
  bool waiting;         // `first` has not been written
  struct reading first; // it is taken before any thread has a journal
  uint64_t raw[SUMS];   // the kernel's counts, less the observer's, at the last reading
  bool io_known;        // `raw` has those of I/O
  int64_t sums[SUMS];
  uint64_t children;
  int said[COUNTERS];
} state;

static char text[8192] BULK; // of the file last read

void counters_absent(const struct thread *t, enum counter counter, int error) {
  if (error <= 0 || state.said[counter] == error) return;
  state.said[counter] = error;
  journal_begin_entry(t, STREAM_COUNTERS, ENTRY_ABSENT);
  output_numbers(NUMBERS(counter, (uint64_t)error));
  output_end();
}

static int usage_of(int who, uint64_t *counts) {
  struct rusage u = {0};
  long result = SYS(SYS_getrusage, who, &u);
  counts[COUNTER_SYSTEM] = (uint64_t)(timeval_nanos(u.ru_stime) / MICROSECOND);
  counts[COUNTER_CPU] = counts[COUNTER_SYSTEM] + (uint64_t)(timeval_nanos(u.ru_utime) / MICROSECOND);
  counts[COUNTER_VOLUNTARY] = (uint64_t)u.ru_nvcsw;
  counts[COUNTER_INVOLUNTARY] = (uint64_t)u.ru_nivcsw;
  counts[COUNTER_MINOR_FAULTS] = (uint64_t)u.ru_minflt;
  counts[COUNTER_MAJOR_FAULTS] = (uint64_t)u.ru_majflt;
  return (int)-result;
}

static void read_usage(struct reading *r, bool count) {
  uint64_t all[COUNTER_READ], own[COUNTER_READ];
  int error = usage_of(RUSAGE_SELF, all);
  if (!error) error = usage_of(RUSAGE_THREAD, own);
  for (int i = 0; i < COUNTER_READ; i++) {
    r->errors[i] = error;
    if (error) continue;
    if (count) state.sums[i] += (int64_t)(all[i] - own[i] - state.raw[i]);
    state.raw[i] = all[i] - own[i];
  }
}

static int parse_io(int error, uint64_t *counts) {
  static const char *const labels[IO_COUNTERS] = {"rchar", "wchar", "read_bytes", "write_bytes"};
  for (int i = 0; i < IO_COUNTERS && !error; i++) error = proc_field(text, labels[i], &counts[i]);
  return error;
}

// add_threads_io adds up what the live threads have moved since the last reading.
static void add_threads_io(uint64_t *moved) {
  for (struct thread *t = first_thread; t; t = t->next) {
    struct thread_counters *c = counters_of(t);
    if (t->state != THREAD_LIVE || !c) continue;
    if (c->io_owner != t->start_wall) {
      c->io_owner = t->start_wall;
      c->io_cpu = -1;
      zero_bytes(c->io, sizeof c->io);
    }
    uint64_t io[IO_COUNTERS];
    nanos cpu = clock_cpu_of(t->tid); // this also brings the process's CPU time up to date
    if (cpu == c->io_cpu || parse_io(proc_read_task(t->tid, "/io", NULL, text, sizeof text), io)) continue;
    c->io_cpu = cpu;
    for (int k = 0; k < IO_COUNTERS; k++) {
      moved[k] += io[k] - c->io[k];
      c->io[k] = io[k];
    }
  }
}

// children_mark changes whenever the process has waited for a child.
static uint64_t children_mark(void) {
  uint64_t counts[COUNTER_READ];
  usage_of(RUSAGE_CHILDREN, counts);
  return counts[COUNTER_CPU] + counts[COUNTER_VOLUNTARY] + counts[COUNTER_MINOR_FAULTS];
}

// The process's figures include threads that have ended, which is wanted, but also the children
// that it has waited for, which have records of their own. After a wait, the threads' figures serve.
static void read_io(struct reading *r, bool count) {
  uint64_t moved[IO_COUNTERS] = {0}, own[IO_COUNTERS] = {0}, all[IO_COUNTERS] = {0}, children = children_mark();
  add_threads_io(moved);
  int error = parse_io(proc_read("/proc/thread-self/io", text, sizeof text), own);
  own[0] += text_length(text); // that very read
  if (!error) error = parse_io(proc_read("/proc/self/io", text, sizeof text), all);
  bool whole = state.io_known && children_mark() == state.children;
  state.children = children;
  state.io_known = !error;
  state.thread_ended = false;
  for (int k = 0, i = COUNTER_READ; k < IO_COUNTERS; k++, i++) {
    r->errors[i] = error;
    if (error) continue;
    if (count) state.sums[i] += (int64_t)(whole ? all[k] - own[k] - state.raw[i] : moved[k]);
    state.raw[i] = all[k] - own[k];
  }
  if (state.sums[COUNTER_READ] + state.sums[COUNTER_WRITTEN] > NOTABLE_BYTES) output_keep();
}

// The first thread's status has no memory once that thread has ended; the observer's always has.
static void read_memory(struct reading *r) {
  int error = proc_read("/proc/thread-self/status", text, sizeof text);
  r->errors[COUNTER_RESIDENT] = error ? error : proc_field(text, "VmRSS", &r->values[COUNTER_RESIDENT]);
  r->errors[COUNTER_PEAK] = error ? error : proc_field(text, "VmHWM", &r->values[COUNTER_PEAK]);
}

// The file is like "0.52 0.58 0.59 3/467 12345", and one of those 3 is the observer.
static void read_load(struct reading *r) {
  int error = proc_read("/proc/loadavg", text, sizeof text);
  r->errors[COUNTER_LOAD] = r->errors[COUNTER_RUNNABLE] = error;
  if (error) return;
  const char *p = text;
  r->values[COUNTER_LOAD] = 100 * text_number(&p);
  if (*p == '.') {
    p++;
    r->values[COUNTER_LOAD] += text_number(&p);
  }
  for (int spaces = 0; *p && spaces < 3; p++) spaces += *p == ' ';
  uint64_t runnable = text_number(&p);
  r->values[COUNTER_RUNNABLE] = runnable ? runnable - 1 : 0;
}

static void read_energy(struct reading *r, bool wanted) {
  for (int i = COUNTER_PACKAGE_ENERGY; i <= COUNTER_NODE_ENERGY; i++) r->errors[i] = SKIPPED;
  if (wanted) {
    state.polled = r->time;
    energy_poll(r->values + COUNTER_PACKAGE_ENERGY, r->errors + COUNTER_PACKAGE_ENERGY);
  }
}

// take fills in a reading. Unless `count` is set, what has happened since the last one is left out.
static void take(struct reading *r, bool count, bool with_energy) {
  read_io(r, count);
  r->time = clock_now();
  read_usage(r, count);
  for (int i = 0; i < SUMS; i++) r->values[i] = (uint64_t)MAX(state.sums[i], 0);
  read_memory(r);
  read_load(r);
  read_energy(r, with_energy || r->time >= state.polled + ENERGY_AT_MOST_EVERY);
}

static void write_reading(const struct thread *t, const struct reading *r) {
  uint64_t present = 0;
  for (int i = 0; i < COUNTER_PLACE; i++) {
    present |= (uint64_t)!r->errors[i] << i;
    counters_absent(t, (enum counter)i, r->errors[i]);
  }
  journal_begin_entry(t, STREAM_COUNTERS, ENTRY_READING);
  output_numbers(NUMBERS((uint64_t)(r->time / MICROSECOND), present));
  for (int i = 0; i < COUNTER_PLACE; i++)
    if (!r->errors[i]) output_number(r->values[i]);
  output_end();
}

// record puts a reading of the whole process into the journal of one of its threads.
static void record(const struct thread *t, bool last) {
  static struct reading reading;
  if (state.waiting) {
    state.waiting = false;
    write_reading(t, &state.first);
  }
  take(&reading, true, last);
  write_reading(t, &reading);
}

static void counters_reset(void) { zero_bytes(&state, sizeof state); }

static void counters_start(void) {
  static struct reading ignored;
  if (!counter_settings.interval || clock_now() < settings.begin) return;
  if (state.started) return take(&ignored, false, false); // the last observer's counts now pass for the program's
  energy_start();
  take(&state.first, false, true);
  state.waiting = true;
  state.started = state.first.time;
  state.next = state.started + counter_settings.interval;
}

static nanos counters_wait(void) { return state.started ? MAX(state.next - clock_now(), 0) : INT64_MAX; }

static nanos interval_after(nanos now, nanos cost) {
  nanos fine = MIN(counter_settings.interval, USUAL_INTERVAL);
  nanos grown = (now - state.started) / (STEADY_FOR / fine), rest = cost * (USUAL_REST * fine / USUAL_INTERVAL);
  return MAX(counter_settings.interval, MAX(grown, rest));
}

// keep_up does what cannot wait for the next reading. The last I/O of a thread is lost if the thread
// ends between the same two looks as a child is waited for, so either of those calls for a look.
static void keep_up(nanos now) {
  static struct reading ignored;
  ignored.time = now;
  read_energy(&ignored, now >= state.polled + ENERGY_AT_LEAST_EVERY);
  if (now < state.next_look || (!state.thread_ended && children_mark() == state.children)) return;
  nanos before = clock_cpu();
  read_io(&ignored, true);
  state.next_look = now + USUAL_REST * (clock_cpu() - before);
}

static void counters_after_scan(bool last) {
  if (!state.started) return counters_start();
  nanos now = clock_now();
  if (now < state.next && !last) return keep_up(now);
  nanos before = clock_cpu();
  const struct thread *carrier = NULL;
  for (struct thread *t = first_thread; t; t = t->next) {
    if (!t->account.open) continue;
    if (!carrier) carrier = t;
    if (t->state == THREAD_LIVE) place_write(t);
  }
  if (carrier) record(carrier, last);
  state.next = now + interval_after(now, clock_cpu() - before);
}

static void counters_close(struct thread *t) {
  if (!state.started) return;
  place_write(t);
  state.thread_ended = true;
  for (const struct thread *other = first_thread; other; other = other->next)
    if (other != t && (other->account.open || other->state == THREAD_LIVE)) return;
  record(t, true); // there may be no other journal to write to
}

struct counter_settings counter_settings;

struct thread_counters *counters_of(const struct thread *t) { return t->tables[STREAM_COUNTERS]; }

static void configure(void) {
  const char *sysfs = settings_variable("HPCIMB_SYSFS");
  struct line path = LINE(counter_settings.sysfs);
  line_add(&path, sysfs && *sysfs ? sysfs : "/sys");
  counter_settings.interval = settings_number("counters", 0);
  settings.exact |= counter_settings.interval > 0;
}

static void thread_start(struct thread *t, bool forked) {
  (void)forked;
  if (counter_settings.interval) thread_table(t, STREAM_COUNTERS, sizeof(struct thread_counters));
}

static void thread_end(struct thread *t) {
  unsigned processor;
  if (counters_of(t)) counters_of(t)->end_processor = SYS(SYS_getcpu, &processor, 0, 0) ? 0 : processor + 1;
}

FEATURE(counters, .configure = configure, .thread_start = thread_start, .thread_end = thread_end,
        .observer_reset = counters_reset, .observer_start = counters_start, .next_scan = counters_wait,
        .after_scan = counters_after_scan, .account_open = place_open, .account_close = counters_close);
