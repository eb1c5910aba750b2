#include "journal.h"

#include "bare.h"
#include "observer.h"
#include "output.h"
#include "threads.h"
#include "tree.h"

enum {
  QUEUE_SIZE = 2 << 20, // its pages are touched only as it fills
  SITE = STREAMS,       // in place of a stream: a site's number, then its frames, outermost first
  HEADER = 3,           // of an entry: its stream and size
  RECORD_SIZE = 32 << 10,
};

struct journal {
  _Alignas(64) _Atomic uint64_t written;
  uint64_t known_read; // spares a look at the observer's cache line
  _Alignas(64) _Atomic uint64_t read;
  struct stack stack;
  struct rule_cache cache; // the handler has one of its own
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
  if (!j) t->journal = j = map_memory(sizeof *j);
  return j;
}

static bool push(struct journal *j, unsigned stream, const uint8_t *data, size_t size) {
  uint64_t at = atomic_load_explicit(&j->written, memory_order_relaxed), end = at + HEADER + size;
  if (end - j->known_read > QUEUE_SIZE / 8) {
    j->known_read = atomic_load_explicit(&j->read, memory_order_acquire);
    if (end - j->known_read > QUEUE_SIZE / 8) observer_wake();
    if (end - j->known_read > QUEUE_SIZE) return false;
  }
  j->queue[at++ % QUEUE_SIZE] = (uint8_t)stream;
  j->queue[at++ % QUEUE_SIZE] = (uint8_t)size;
  j->queue[at++ % QUEUE_SIZE] = (uint8_t)(size >> 8);
  size_t first = MIN(size, QUEUE_SIZE - at % QUEUE_SIZE);
  copy_block(j->queue + at % QUEUE_SIZE, data, first);
  if (first < size) copy_bytes(j->queue, data + first, size - first);
  atomic_store_explicit(&j->written, end, memory_order_release);
  return true;
}

bool journal_write(struct thread *t, enum stream stream, const uint8_t *data, size_t size) {
  struct journal *j = journal_of(t);
  return j && size <= MAX_JOURNAL_ENTRY && push(j, stream, data, size);
}

static uint32_t record_site(struct thread *t, const void *code, bool again) {
  struct journal *j = journal_of(t);
  if (!j) return 0;
  struct registers registers;
  struct memory memory = {.page = NO_PAGE};
  uint64_t mask = block_signals(); // the table of modules is not for two users in one thread
  registers_here(&registers);
  stack_collect(&j->stack, t, &registers, &memory, &j->cache);
  unsigned module = code ? module_find((uintptr_t)code) : 0, count = 0;
  restore_signals(mask);
  uint64_t words[MAX_DEPTH + 2];
  words[count++] = 0;
  for (unsigned i = j->stack.depth; i-- > 0;) words[count++] = j->stack.frames[i];
  if (module) words[count++] = make_frame(module, (uintptr_t)code - modules[module].bias, false);
  uint64_t hash = 1;
  for (unsigned i = 1; i < count; i++) hash = (hash ^ hash >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
  struct known_site *known = &j->known[(hash >> 40) % COUNT(j->known)];
  if (!again && known->hash == hash && known->generation == journal_generation) return known->number;
  words[0] = ++sites;
  if (!push(j, SITE, (const uint8_t *)words, count * sizeof *words)) return 0;
  if (!again) *known = (struct known_site){hash, (uint32_t)words[0], journal_generation};
  return (uint32_t)words[0];
}

uint32_t journal_site(struct thread *t, const void *code) { return record_site(t, code, true); }

uint32_t journal_known_site(struct thread *t) { return record_site(t, NULL, false); }

static void take(const struct journal *j, uint64_t at, void *to, size_t size) {
  size_t first = MIN(size, QUEUE_SIZE - at % QUEUE_SIZE);
  copy_bytes(to, j->queue + at % QUEUE_SIZE, first);
  copy_bytes((uint8_t *)to + first, j->queue, size - first);
}

static void write_site(const uint64_t *words, size_t count) {
  node at = 0;
  for (size_t i = 1; i < count; i++) at = tree_child(at, words[i]);
  tree_write();
  output_begin(RECORD_SITE);
  output_number(words[0]), output_number(at);
  output_end();
}

void journal_drain(struct thread *t) {
  static uint64_t words[MAX_DEPTH + 2];
  _Static_assert(sizeof words >= MAX_JOURNAL_ENTRY, "room for any entry");
  struct journal *j = t->journal;
  if (!j) return;
  uint64_t at = atomic_load_explicit(&j->read, memory_order_relaxed), end = atomic_load_explicit(&j->written, memory_order_acquire);
  size_t held = 0; // in the open record
  for (unsigned open = SITE; at < end;) {
    uint8_t header[HEADER];
    take(j, at, header, HEADER);
    size_t size = header[1] | (size_t)header[2] << 8;
    take(j, at + HEADER, words, size);
    at += HEADER + size;
    if (held && (header[0] != open || held > RECORD_SIZE)) output_end(), held = 0;
    if ((open = header[0]) == SITE) {
      write_site(words, size / sizeof *words);
      continue;
    }
    if (!held) output_note_sample(), output_begin(RECORD_JOURNAL), output_number(t->ledger.entries.thread), output_number(open);
    output_raw(words, size);
    held += size + 1;
  }
  if (held) output_end();
  atomic_store_explicit(&j->read, at, memory_order_release);
}
