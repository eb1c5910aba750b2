#include "core/journal.h"

#include "base/arena.h"
#include "base/copy.h"
#include "core/observer/observer.h"
#include "core/output/output.h"
#include "core/output/tree.h"
#include "core/scratch.h"
#include "core/threads.h"

enum {
  QUEUE_SIZE = 2 << 20, // its pages are touched only as it fills
  SITE = MAX_STREAMS,   // in place of a stream: a site's number, then its frames, the leaf first
  HEADER = 3,           // of a write in the queue: its stream and size
  RECORD_SIZE = 32 << 10,
  MAX_START = MAX_HEAD_SIZE + MAX_JOURNAL_NUMBERS * NUMBER_SIZE, // of an entry, before its bytes
};

struct journal {
  _Alignas(64) _Atomic uint64_t written;
  uint64_t known_read; // spares a look at the observer's cache line
  _Alignas(64) _Atomic uint64_t read;
  struct known_site {
    uint64_t hash;
    uint32_t number, generation;
  } known[4096];
  uint8_t queue[QUEUE_SIZE];
};

uint32_t journal_generation;
static _Atomic uint32_t sites;

void journal_restart(void) {
  sites = 0;
  journal_generation++;
}

void journal_forget(struct thread *t) {
  struct journal *j = t->journal;
  if (j) j->read = j->known_read = j->written;
}

static struct journal *journal_of(struct thread *t) {
  struct journal *j = atomic_load_explicit(&t->journal, memory_order_relaxed);
  if (!j) t->journal = j = arena_alloc(sizeof *j);
  return j;
}

static void give(struct journal *j, uint64_t at, const void *from, size_t size) {
  size_t first = MIN(size, QUEUE_SIZE - at % QUEUE_SIZE);
  copy_block(j->queue + at % QUEUE_SIZE, from, first);
  if (first < size) copy_bytes(j->queue, (const uint8_t *)from + first, size - first);
}

// push takes a write in two parts, of which the first is short.
static bool push(struct journal *j, unsigned stream, const void *head, size_t head_size, const void *rest,
                 size_t rest_size) {
  size_t size = head_size + rest_size;
  uint64_t at = atomic_load_explicit(&j->written, memory_order_relaxed), end = at + HEADER + size;
  if (end - j->known_read > QUEUE_SIZE / 8) {
    j->known_read = atomic_load_explicit(&j->read, memory_order_acquire);
    if (end - j->known_read > QUEUE_SIZE / 8) observer_wake();
    if (end - j->known_read > QUEUE_SIZE) return false;
  }
  j->queue[at++ % QUEUE_SIZE] = (uint8_t)stream;
  j->queue[at++ % QUEUE_SIZE] = (uint8_t)size;
  j->queue[at++ % QUEUE_SIZE] = (uint8_t)(size >> 8);
  for (size_t i = 0; i < head_size; i++) j->queue[at++ % QUEUE_SIZE] = ((const uint8_t *)head)[i];
  if (rest_size) give(j, at, rest, rest_size);
  atomic_store_explicit(&j->written, end, memory_order_release);
  return true;
}

size_t journal_write(struct thread *t, unsigned stream, uint8_t kind, const uint64_t *numbers, size_t count,
                     const void *data, size_t size) {
  struct journal *j = journal_of(t);
  if (!j || count > MAX_JOURNAL_NUMBERS || size > MAX_JOURNAL_BYTES) return 0;
  uint8_t start[MAX_START];
  uint8_t *end = encode_head(start, kind, encode_numbers(entry_fields(start), numbers, count), size);
  size_t start_size = (size_t)(end - start);
  return push(j, stream, start, start_size, data, size) ? start_size + size : 0;
}

bool journal_write_batch(struct thread *t, unsigned stream, const void *entries, size_t size) {
  struct journal *j = journal_of(t);
  return j && size <= MAX_JOURNAL_BYTES && push(j, stream, NULL, 0, entries, size);
}

struct site_request {
  struct registers registers;
  struct thread *thread;
  const void *code;
  bool again;      // a stack that is known gets a new number all the same
  uint32_t number; // the result
};

static void collect_site(struct scratch *scratch, void *request) {
  struct site_request *r = request;
  struct journal *j = r->thread->journal;
  struct memory memory = {.page = NO_PAGE};
  stack_collect(&scratch->stack, r->thread, &r->registers, &memory, &scratch->cache);
  unsigned module = r->code ? module_find((uintptr_t)r->code) : 0;
  uint64_t hash = hash_more(stack_hash(&scratch->stack), (uintptr_t)r->code);
  struct known_site *known = &j->known[(hash >> 40) % COUNT(j->known)];
  if (!r->again && known->hash == hash && known->generation == journal_generation) {
    r->number = known->number;
    return;
  }
  const uint64_t head[] = {++sites, module ? make_frame(module, (uintptr_t)r->code - modules[module]->bias, false) : 0};
  const struct stack *stack = &scratch->stack;
  if (!push(j, SITE, head, module ? 2 * WORD : WORD, stack->frames, stack->depth * sizeof(frame))) return;
  r->number = (uint32_t)head[0];
  if (!r->again) *known = (struct known_site){hash, r->number, journal_generation};
}

static uint32_t record_site(struct thread *t, const void *code, bool again) {
  struct site_request request = {.thread = t, .code = code, .again = again};
  registers_here(&request.registers);
  if (journal_of(t)) scratch_call(collect_site, &request);
  return request.number;
}

uint32_t journal_site(struct thread *t, const void *code) { return record_site(t, code, true); }

uint32_t journal_known_site(struct thread *t, const void *code) { return record_site(t, code, false); }

void journal_begin_record(const struct thread *t, unsigned stream) {
  output_begin(RECORD_JOURNAL);
  output_numbers(NUMBERS(t->account.entries.thread, stream));
}

void journal_begin_entry(const struct thread *t, unsigned stream, uint8_t kind) {
  journal_begin_record(t, stream);
  output_entry(kind);
}

void journal_begin_process_entry(unsigned stream, uint8_t kind) {
  output_begin(RECORD_PROCESS_JOURNAL);
  output_number(stream);
  output_entry(kind);
}

static void take(const struct journal *j, uint64_t at, void *to, size_t size) {
  size_t first = MIN(size, QUEUE_SIZE - at % QUEUE_SIZE);
  copy_bytes(to, j->queue + at % QUEUE_SIZE, first);
  copy_bytes((uint8_t *)to + first, j->queue, size - first);
}

static void write_site(const uint64_t *words, size_t count) {
  node at = tree_leaf(words + 1, count - 1);
  tree_write();
  output_begin(RECORD_SITE);
  output_numbers(NUMBERS(words[0], at));
  output_end();
}

void journal_drain(struct thread *t) {
  static uint64_t words[MAX_DEPTH + 2] BULK;
  _Static_assert(sizeof words >= MAX_START + MAX_JOURNAL_BYTES, "room for any entry");
  struct journal *j = t->journal;
  if (!j) return;
  uint64_t at = atomic_load_explicit(&j->read, memory_order_relaxed);
  uint64_t end = atomic_load_explicit(&j->written, memory_order_acquire);
  size_t held = 0; // in the open record
  for (unsigned open = SITE; at < end;) {
    uint8_t header[HEADER];
    take(j, at, header, HEADER);
    size_t size = header[1] | (size_t)header[2] << 8;
    take(j, at + HEADER, words, size);
    at += HEADER + size;
    if (held && (header[0] != open || held > RECORD_SIZE)) {
      output_end();
      held = 0;
    }
    open = header[0];
    if (open == SITE) {
      write_site(words, size / sizeof *words);
      continue;
    }
    if (!held) {
      output_keep();
      journal_begin_record(t, open);
    }
    output_raw(words, size);
    held += size + 1;
  }
  if (held) output_end();
  atomic_store_explicit(&j->read, at, memory_order_release);
}
