// The observer copies the sums under the lock, and writes them without it: no allocation waits for a disk.
#include "heap/heap.h"

#ifdef HPCIMB_HEAP
#include "base/clock.h"
#include "core/journal.h"
#include "core/output/output.h"
#include "core/output/tree.h"
#include "heap/table.h"

// internal/store/measurement/heap.go has the fields.
enum { STREAM_MEMORY = 5 };
enum entry { ENTRY_SITE = 1, ENTRY_SUMS, ENTRY_STATE };

enum {
  SITES_PER_RECORD = 512,
  NOTABLE_PEAK = 1 << 20,    // makes any process worth a file
  NOTABLE_GROWTH = 16 << 20, // with an eighth more, is written at once: the process may be about to be killed for it
};

bool heap_has_grown(void) {
  return heap_table.in_window &&
         heap_table.peak > heap_table.written_peak + heap_table.written_peak / 8 + NOTABLE_GROWTH;
}

static uint64_t square_root(unsigned __int128 square) {
  if (!square) return 0;
  unsigned top = square >> 64 ? 62 : (unsigned)(63 - __builtin_clzll((uint64_t)square)) / 2; // the root's highest bit
  uint64_t root = 0;
  for (uint64_t bit = (uint64_t)1 << top; bit; bit >>= 1)
    if ((unsigned __int128)(root | bit) * (root | bit) <= square) root |= bit;
  return root;
}

static void copy_changes(struct site *s) {
  for (int i = 0; i < HEAP_SUMS; i++) {
    s->changed |= s->written[i].bytes != s->sums[i].bytes || s->written[i].variance != s->sums[i].variance;
    s->written[i] = s->sums[i];
  }
}

static void write_site(struct site *s) {
  node at = tree_leaf(s->frames, s->depth);
  tree_write();
  s->number = ++heap_table.numbered;
  journal_begin_process_entry(STREAM_MEMORY, ENTRY_SITE);
  output_numbers(NUMBERS((uint64_t)s->tid, at));
  output_end();
}

static void write_sums(struct site *newest) {
  for (struct site *s = newest; s; s = s->older)
    if (s->changed && !s->number) write_site(s);
  unsigned count = 0;
  for (struct site *s = newest; s; s = s->older) {
    if (!s->changed) continue;
    s->changed = false;
    if (count) output_entry(ENTRY_SUMS);
    else journal_begin_process_entry(STREAM_MEMORY, ENTRY_SUMS);
    output_number(s->number);
    for (int i = 0; i < HEAP_SUMS; i++)
      output_numbers(NUMBERS(s->written[i].bytes, square_root(s->written[i].variance)));
    count++;
    if (count == SITES_PER_RECORD) {
      output_end();
      count = 0;
    }
  }
  if (count) output_end();
}

static struct heap_table copy_table(nanos now, bool last) {
  table_lock();
  table_refresh(now, last);
  struct heap_table copy = heap_table;
  for (struct site *s = copy.newest; s; s = s->older) copy_changes(s);
  table_unlock();
  return copy;
}

void heap_write(enum ending ending) {
  nanos now = clock_now();
  if (!heap_wanted || now < settings.begin) return;
  struct heap_table copy = heap_refusal ? (struct heap_table){0} : copy_table(now, ending);
  heap_table.written_peak = copy.peak;
  if (copy.peak >= NOTABLE_PEAK || (ending == END_EXIT && !settings.forked && !exits_quickly())) output_keep();
  write_sums(copy.newest);
  journal_begin_process_entry(STREAM_MEMORY, ENTRY_STATE);
  output_numbers(NUMBERS(heap_refusal, copy.longest_period, copy.lost, (uint64_t)copy.peak_time));
  output_end();
}
#endif
