#include "waits/log.h"

#include "base/copy.h"
#include "core/output/output.h"
#include "core/threads.h"
#include "waits/hot.h"

enum {
  UNIT_BITS = 7, // times are multiples of 128 ns, so that one byte holds 16 microseconds
  // An item of the ring begins with its size times ITEM_KINDS, plus its kind of entry. None lies across the ring's end.
  HEADER = 4,
  ITEM_KINDS = 4,
  SKIP_TO_START = 0, // in place of a kind
  LONGEST_SLOT = 3 + FIELDS * NUMBER_SIZE,
  LONGEST_BOUND = HEADER + 3 * NUMBER_SIZE, // a window's start or end
  KEPT_FOR_END = 3 * LONGEST_BOUND,         // which may have to skip the rest of the ring
  RECORD_SIZE = 32 << 10,
};

_Static_assert(LOG_MOST_OPERATIONS * LONGEST_SLOT > LARGE_LOG_SIZE, "operations beyond the most are not kept");

enum call_field { FUNCTION, SITE, OPERATIONS, NO_CORE_BEFORE, NO_CORE, CALL_FIELDS };

static uint64_t units(nanos time) { return (uint64_t)time >> UNIT_BITS; }

static void empty(struct slots *slots) {
  if (slots->count) zero_bytes(slots->index, sizeof *slots->index << slots->bits);
  slots->count = slots->earlier = 0;
}

static struct slots small_slots(struct log *log, int table) {
  return (struct slots){.bits = SMALL_SLOT_BITS, .index = log->small.index[table], .list = log->small.list[table]};
}

void log_start(struct log *log) {
  log->written = 0;
  log->read = 0;
  log->known_read = log->now = 0;
  log->ring = log->small.ring;
  log->size = SMALL_LOG_SIZE;
  log->large_from = UINT64_MAX;
  zero_bytes(log->small.index, sizeof log->small.index);
  log->calls = small_slots(log, 0);
  log->operations = small_slots(log, 1);
}

// The small list is copied whole, so that the slots keep their numbers. A series finds a new one all the same.
static void enlarge(struct slots *slots, struct large_log *large, int table) {
  zero_bytes(large->index[table], sizeof large->index[table]);
  copy_bytes(large->list[table], slots->list, slots->count * sizeof *slots->list);
  slots->bits = SLOT_BITS;
  slots->index = large->index[table];
  slots->list = large->list[table];
}

bool log_grow(struct log *log) {
  if (log->size == LARGE_LOG_SIZE) return false;
  if (!log->large && arena_can_spare(sizeof *log->large)) log->large = arena_alloc(sizeof *log->large);
  if (!log->large) return false;
  enlarge(&log->calls, log->large, 0);
  enlarge(&log->operations, log->large, 1);
  log->ring = log->large->ring;
  log->size = LARGE_LOG_SIZE;
  log->large_from = log->written;
  return true;
}

static inline size_t to_skip(const struct log *log, uint64_t at, size_t size) {
  size_t to_end = log->size - (at & (log->size - 1));
  return size + HEADER > to_end ? to_end : 0;
}

static inline bool has_room(const struct log *log, uint64_t at, size_t size, size_t spare) {
  return at + to_skip(log, at, size) + size + spare - log->known_read <= log->size;
}

static __attribute__((noinline)) bool find_room(struct log *log, uint64_t at, size_t size, size_t spare) {
  log->known_read = atomic_load_explicit(&log->read, memory_order_acquire);
  return has_room(log, at, size, spare) || (log_grow(log) && has_room(log, at, size, spare));
}

// begin_item returns where an item's fields go, if there is room for `size` bytes and `spare` more.
static inline uint8_t *begin_item(struct log *log, size_t size, size_t spare) {
  uint64_t at = atomic_load_explicit(&log->written, memory_order_relaxed);
  if (!has_room(log, at, size, spare) && !find_room(log, at, size, spare)) return NULL;
  size_t skipped = to_skip(log, at, size), mask = log->size - 1;
  if (skipped) {
    *(loose32 *)&log->ring[at & mask] = SKIP_TO_START;
    atomic_store_explicit(&log->written, at + skipped, memory_order_release);
  }
  return &log->ring[((at + skipped) & mask) + HEADER];
}

static inline size_t end_item(struct log *log, enum entry kind, uint8_t *fields, const uint8_t *end) {
  size_t size = (size_t)(end - fields);
  *(loose32 *)(fields - HEADER) = (uint32_t)(size * ITEM_KINDS + kind);
  uint64_t at = atomic_load_explicit(&log->written, memory_order_relaxed);
  atomic_store_explicit(&log->written, at + HEADER + size, memory_order_release);
  return size;
}

bool log_window(struct log *log, nanos from, bool first) {
  uint8_t *fields = begin_item(log, LONGEST_BOUND, KEPT_FOR_END);
  if (!fields) return false;
  log->now = MAX(log->now, units(from));
  log->request = 0;
  empty(&log->calls);
  empty(&log->operations);
  end_item(log, ENTRY_WINDOW, fields, encode_numbers(fields, NUMBERS(1 << UNIT_BITS, log->now, first)));
  return true;
}

void log_window_end(struct log *log, nanos to) {
  uint8_t *fields = begin_item(log, LONGEST_BOUND, 0);
  uint64_t bound = MAX(log->now + 1, units(to));
  log->now = bound + 1; // a call that was entered at the bound is in no later window either
  if (fields) end_item(log, ENTRY_WINDOW_END, fields, encode_number(fields, bound));
}

// choose returns the slot for a series. Two that share one cost only bytes.
static inline uint64_t *choose(struct slots *slots, uint64_t series) {
  uint16_t *index = &slots->index[hash_slot(series, slots->bits)];
  if (!*index) {
    for (int i = 0; i < FIELDS; i++) slots->list[slots->count][i] = slots->count ? slots->list[slots->last][i] : 0;
    *index = (uint16_t)++slots->count;
  }
  slots->last = *index - 1u;
  return slots->list[slots->last];
}

static __attribute__((noinline)) uint8_t *put_changes(uint8_t *at, uint64_t *slot, const uint64_t *fields, int count) {
  uint8_t *mask = at++;
  *mask = 0;
  for (int i = 0; i < count; i++) {
    uint64_t difference = fields[i] - slot[i];
    if (!difference) continue;
    *mask |= (uint8_t)(1 << i);
    at = encode_number(at, difference << 1 ^ -(difference >> 63));
    slot[i] = fields[i];
  }
  return at;
}

// put writes the slot that was chosen last, and how its predictions differ from the fields.
static inline uint8_t *put(uint8_t *at, struct slots *slots, const uint64_t *fields, int count) {
  uint64_t *slot = slots->list[slots->last], differs = 0;
#pragma GCC unroll 8
  for (int i = 0; i < count; i++) differs |= fields[i] ^ slot[i];
  at = encode_number(at, (slots->earlier + slots->last) * 2 + (differs != 0));
  return differs ? put_changes(at, slot, fields, count) : at;
}

static inline uint8_t *put_operation(uint8_t *at, struct log *log, struct operation *o) {
  uint64_t *slot = choose(&log->operations, o->series), phase = o->fields[FORM] & (STARTED | FINISHED);
  uint64_t request = o->fields[REQUEST];
  slot[NUMBER]++;
  if (o->fields[NUMBER] == ANY_NUMBER) o->fields[NUMBER] = slot[NUMBER];
  o->fields[REQUEST] = phase == (STARTED | FINISHED) ? slot[REQUEST] : request - log->request;
  if (phase == STARTED) log->request = request;
  return put(at, &log->operations, o->fields, FIELDS);
}

HOT size_t log_call(struct log *log, const struct event *e, nanos no_core_before, struct operation *operations) {
  size_t longest = HEADER + 2 * NUMBER_SIZE + ((size_t)e->operation_count + 1) * LONGEST_SLOT;
  uint8_t *start = begin_item(log, longest, KEPT_FOR_END);
  if (!start) return 0;
  uint64_t entry = MAX(units(e->entry), log->now), exit = MAX(units(e->exit), entry);
  uint64_t gap = entry - log->now, duration = exit - entry;
  log->now = exit;
  const uint64_t fields[CALL_FIELDS] = {e->function, e->site, e->operation_count, MIN(units(no_core_before), gap),
                                        MIN(units(e->no_core), duration)};
  uint64_t *slot = choose(&log->calls, (uint64_t)e->site << 16 | e->function);
  slot[NO_CORE_BEFORE] = slot[NO_CORE] = 0;
  uint8_t *at = put(start, &log->calls, fields, CALL_FIELDS);
  at = encode_number(encode_number(at, gap), duration);
  for (unsigned i = 0; i < e->operation_count; i++) at = put_operation(at, log, &operations[i]);
  return end_item(log, ENTRY_CALLS, start, at);
}

struct item {
  unsigned kind;
  const uint8_t *fields;
  size_t size;
  uint64_t next;
};

static struct item item_at(const struct log *log, uint64_t at) {
  bool large = at >= log->large_from;
  size_t ring_size = large ? LARGE_LOG_SIZE : SMALL_LOG_SIZE, offset = at % ring_size;
  const uint8_t *start = (large ? log->large->ring : log->small.ring) + offset;
  uint32_t header = *(const loose32 *)start;
  size_t size = header == SKIP_TO_START ? ring_size - offset - HEADER : header / ITEM_KINDS;
  return (struct item){header % ITEM_KINDS, start + HEADER, size, at + HEADER + size};
}

// write_calls makes one entry of the calls from `at` on, as far as they fit a record, and returns where it stopped.
// A single call may take several records.
static uint64_t write_calls(const struct thread *t, unsigned stream, const struct log *log, uint64_t at,
                            uint64_t written) {
  uint64_t end = at, count = 0;
  size_t size = 0;
  for (; end < written; count++) {
    struct item item = item_at(log, end);
    if (item.kind != ENTRY_CALLS || (count && size + item.size > RECORD_SIZE)) break;
    size += item.size;
    end = item.next;
  }
  uint8_t head[MAX_HEAD_SIZE + NUMBER_SIZE];
  uint8_t *head_end = encode_head(head, ENTRY_CALLS, encode_number(entry_fields(head), count), size);
  journal_begin_record(t, stream);
  output_raw(head, (size_t)(head_end - head));
  while (at < end) {
    struct item item = item_at(log, at);
    for (; item.size > RECORD_SIZE; item.size -= RECORD_SIZE, item.fields += RECORD_SIZE) {
      output_raw(item.fields, RECORD_SIZE);
      output_end();
      journal_begin_record(t, stream);
    }
    output_raw(item.fields, item.size);
    at = item.next;
  }
  output_end();
  return end;
}

void log_drain(struct log *log, struct thread *t, unsigned stream, bool all) {
  uint64_t at = atomic_load_explicit(&log->read, memory_order_relaxed);
  uint64_t written = atomic_load_explicit(&log->written, memory_order_acquire);
  size_t ring_size = at >= log->large_from ? LARGE_LOG_SIZE : SMALL_LOG_SIZE;
  if (at == written || (!all && written - at < ring_size / 8)) return;
  journal_drain(t); // the sites that these calls name
  while (at < written) {
    struct item item = item_at(log, at);
    if (item.kind == ENTRY_WINDOW || item.kind == ENTRY_WINDOW_END) {
      journal_begin_entry(t, stream, (uint8_t)item.kind);
      output_raw(item.fields, item.size);
      output_end();
    }
    at = item.kind == ENTRY_CALLS ? write_calls(t, stream, log, at, written) : item.next;
  }
  atomic_store_explicit(&log->read, at, memory_order_release);
}

// A branch adds slots of its own. It needs only the last that was used, of which the first of those is a copy.
static void branch_slots(struct slots *branch, const volatile struct slots *slots) {
  unsigned count = slots->count, last = slots->last;
  if (!count) return;
  // Should the log have grown meanwhile, a place that was read before the list is still within that.
  const volatile uint64_t *slot = slots->list[last];
  for (int i = 0; i < FIELDS; i++) branch->list[0][i] = slot[i];
  branch->count = 1;
  branch->earlier = count - 1;
}

void log_branch(struct log *branch, const struct log *log) {
  log_start(branch);
  branch->now = log->now;
  branch->request = log->request;
  branch_slots(&branch->calls, &log->calls);
  branch_slots(&branch->operations, &log->operations);
}

static void write_within(enum entry kind, const uint8_t *fields, size_t size) {
  uint8_t head[MAX_HEAD_SIZE + NUMBER_SIZE], *end = entry_fields(head);
  if (kind == ENTRY_CALLS) end = encode_number(end, 1);
  end = encode_head(head, (uint8_t)kind, end, size);
  output_raw(head, (size_t)(end - head));
  output_raw(fields, size);
}

void log_write_branch(const struct log *branch, struct thread *t, unsigned stream, bool ended) {
  journal_drain(t);
  journal_begin_entry(t, stream, ENTRY_PROVISIONAL);
  for (uint64_t at = 0; at < branch->written;) {
    struct item item = item_at(branch, at);
    write_within((enum entry)item.kind, item.fields, item.size);
    at = item.next;
  }
  if (ended) write_within(ENTRY_END, NULL, 0);
  output_end();
}
