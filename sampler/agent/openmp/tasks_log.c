// A member's log: strands, their contraction, and the totals that remain when the log is capped.
#include "openmp/tasks.h"
#ifdef HPCIMB_TRACING
#include "base/copy.h"

enum {
  RECORD_ROOM = 128,   // for any record but totals
  TOTALS_ROOM = 2048,
  GRAIN_STEP = 64 << 10, // with so many bytes logged, the grain doubles
  MAX_DOUBLINGS = 20,
};

// A subtree with more work than the grain stays whole: it costs little, and a replay needs its shape.
#define FIRST_GRAIN (100 * MICROSECOND)
#define FOLD_LENGTH (2 * MILLISECOND)

// PUT logs an entry of numbers. Others have their fields written from next_fields on, and end with put_head.
#define PUT(m, kind, ...) (m->used = (size_t)(encode_entry(m->log + m->used, kind, NUMBERS(__VA_ARGS__)) - m->log))
#define NAME(name) (name) % MAX_MEMBERS, (name) >> MEMBER_BITS

static uint8_t *next_fields(struct recorder *m) { return entry_fields(m->log + m->used); }

static inline void put_head(struct recorder *m, enum task_record kind, uint8_t *end) {
  m->used = (size_t)(encode_head(m->log + m->used, kind, end, 0) - m->log);
}

static void choose_detail(struct recorder *m) {
  uint64_t logged = atomic_load_explicit(&tasks_logged, memory_order_relaxed);
  m->grain = FIRST_GRAIN << MIN(logged / GRAIN_STEP, MAX_DOUBLINGS);
  m->folding |= logged > TASK_LOG_CAP;
}

// send folds from here on if the observer is so far behind that the log stays half full.
static void send(struct recorder *m) {
  log_send(m);
  choose_detail(m);
  m->folding |= m->used > LOG_SIZE / 2;
}

static bool has_room(struct recorder *m, size_t size) {
  if (m->used + size > LOG_SIZE) send(m);
  return m->used + size <= LOG_SIZE;
}

// logging leaves a quarter of the log for what follows if it cannot be sent.
static inline bool logging(struct recorder *m) {
  if (!m->folding && m->used > LOG_SIZE / 4 * 3) send(m);
  return !m->folding;
}

static struct site_totals *totals_of(struct recorder *m, uint16_t site) {
  struct site_totals *s = &m->totals[site];
  if (!s->listed) {
    s->listed = true;
    m->listed[m->listed_count++] = site;
  }
  return s;
}

static unsigned size_class(nanos size) {
  return (unsigned)MIN(63 - __builtin_clzll((uint64_t)size | 1), SIZE_CLASSES - 1);
}

static void write_fold(struct recorder *m) {
  if (!m->fold.start || !has_room(m, RECORD_ROOM)) return;
  PUT(m, LOG_FOLDED, m->fold.start - m->logged_until, m->fold.end - m->fold.start, m->fold.work, m->fold.longest,
      m->fold.count, m->fold.queued);
  m->logged_until = m->fold.end;
  m->fold = (__typeof__(m->fold)){0};
}

// fold_strand lets stretches grow with the region's age, so that their number hardly does.
static void fold_strand(struct recorder *m, nanos end) {
  if (!m->fold.start) m->fold.start = m->since;
  m->fold.end = end;
  m->fold.work += end - m->since;
  m->fold.longest = MAX(m->fold.longest, end - m->since);
  if (end - m->fold.start > FOLD_LENGTH + (end - m->team->start) / 128) write_fold(m);
}

void strand_start(struct recorder *m, struct task *t, nanos now) {
  m->current = t;
  if (m->running || (t == &m->implicit && m->left)) return;
  m->running = true;
  m->running_name = t->name;
  m->running_site = t->origin.site;
  m->since = MAX(now, MAX(m->logged_until, m->fold.end));
}

static void note_wait(struct task *t, enum task_record why) {
  if (why == STOP_GROUP) t->entangled |= t->unwaited; // the group's end does not wait for those
  if (why == STOP_WAIT || why == STOP_GROUP_END) t->unwaited = false;
}

void strand_stop(struct recorder *m, struct task *t, enum task_record why, nanos now) {
  if (!m->running) return;
  nanos length = MAX(now - m->since, 0);
  m->running = false;
  m->strands++;
  if (m->running_name >> MEMBER_BITS) totals_of(m, m->running_site)->work += (uint64_t)length;
  if (t == m->current) {
    if (!t->unwaited) t->path = MAX(t->path, t->children_path);
    t->path += length;
    t->own += length;
    t->work += length;
    t->strands++;
    note_wait(t, why);
  }
  if (!logging(m)) return fold_strand(m, m->since + length);
  uint8_t *end = encode_numbers(next_fields(m), NUMBERS(NAME(m->running_name), m->since - m->logged_until, length));
  if (why == STOP_CREATE || why == STOP_CALL || why == STOP_AWAIT) end = encode_number(end, m->names);
  put_head(m, why, end);
  m->logged_until = m->since + length;
  if (t == &m->implicit && m->used > LOG_BATCH) send(m);
}

static task_name new_name(struct recorder *m) { return ++m->names << MEMBER_BITS | m->index; }

void task_create(struct recorder *m, struct task *t, enum task_record why, struct origin *origin, bool dependent,
                 nanos now) {
  m->last_creation = new_name(m);
  strand_stop(m, t, why, now);
  m->created = true;
  t->absent++;
  t->entangled |= dependent;
  t->unwaited |= why == STOP_CREATE;
  origin->creation = m->last_creation;
  origin->parent = t->name;
  origin->ready = dependent ? 0 : now;
  origin->offset = t->path;
  origin->called = why == STOP_CALL;
  origin->final |= t->origin.final;
}

void task_await(struct recorder *m, struct task *t, nanos now) {
  m->last_creation = new_name(m);
  strand_stop(m, t, STOP_AWAIT, now);
  t->entangled = true;
}

void task_depend(struct recorder *m, enum access access, const void *address) {
  if (logging(m)) PUT(m, LOG_DEPEND, m->last_creation >> MEMBER_BITS, access, (uintptr_t)address);
}

static void put_begin(struct recorder *m, const struct task *t) {
  PUT(m, LOG_BEGIN, t->name >> MEMBER_BITS, NAME(t->origin.creation), task_site_number(t->origin.site));
}

void task_begin(struct recorder *m, struct task *t, nanos now) {
  bool logged = logging(m);
  t->name = new_name(m);
  t->home = m;
  t->count = 1;
  t->own = t->path = t->children_path = t->work = t->queued = 0;
  t->strands = t->absent = 0;
  t->unwaited = t->entangled = t->waiting = false;
  t->strands_before = m->strands;
  t->mark = m->sent + m->used;
  t->mark_time = m->logged_until;
  totals_of(m, t->origin.site)->count++;
  if (logged) {
    put_begin(m, t);
  } else {
    m->fold.count++;
    m->fold.queued += t->origin.ready ? MAX(now - t->origin.ready, 0) : 0;
  }
  strand_start(m, t, now);
  t->start = m->since;
}

static void contract(struct recorder *m, const struct task *t, nanos span) {
  nanos end = m->logged_until;
  m->used = t->mark - m->sent;
  put_begin(m, t);
  PUT(m, LOG_SUBTREE, NAME(t->name), t->start - t->mark_time, end - t->start, t->work, span, t->count, t->queued);
}

static void hand_up(const struct task *t, struct task *parent, nanos span) {
  parent->absent--;
  parent->entangled |= t->entangled || t->absent;
  parent->work += t->work;
  parent->count += t->count;
  parent->strands += t->strands;
  parent->queued += t->queued + (t->origin.ready ? MAX(t->start - t->origin.ready, 0) : 0);
  nanos *path = t->origin.called ? &parent->path : &parent->children_path;
  *path = MAX(*path, t->origin.offset + span);
}

void task_end(struct recorder *m, struct task *t, struct task *outer, nanos now) {
  if (m->current == t) strand_stop(m, t, STOP_SWITCH, now);
  struct site_totals *s = totals_of(m, t->origin.site);
  s->sizes[size_class(t->own)]++;
  if (!t->absent) s->subtrees[size_class(t->work)]++;
  nanos span = MAX(t->path, t->children_path);
  bool alone = t->home == m && !t->absent && !t->entangled && t->strands == m->strands - t->strands_before;
  bool small = t->work < m->grain;
  if (alone && small && t->strands > 1 && t->mark >= m->sent && !m->folding && !m->running) contract(m, t, span);
  t->entangled |= !alone;
  if (outer->name == t->origin.parent) hand_up(t, outer, span);
  if ((!small || outer == &m->implicit) && m->used > LOG_BATCH) send(m);
  m->current = outer;
}

void recorder_start(struct recorder *m) {
  m->running = m->left = m->folding = m->created = false;
  m->names = m->strands = m->sent = m->used = 0;
  m->fold = (__typeof__(m->fold)){0};
  m->hint = NULL;
  m->logged_until = m->team->start;
  m->implicit = (struct task){.name = m->index};
  choose_detail(m);
}

static uint8_t *encode_histogram(uint8_t *at, uint64_t *counts) {
  for (unsigned i = 0; i < SIZE_CLASSES; i++)
    if (counts[i]) {
      at = encode_numbers(at, NUMBERS(counts[i], i));
      counts[i] = 0;
    }
  return encode_number(at, 0);
}

void recorder_finish(struct recorder *m, nanos now) {
  strand_stop(m, &m->implicit, STOP_SWITCH, now);
  write_fold(m);
  while (m->listed_count) {
    uint16_t site = m->listed[--m->listed_count];
    struct site_totals *s = &m->totals[site];
    if (has_room(m, TOTALS_ROOM)) {
      uint8_t *end = encode_numbers(next_fields(m), NUMBERS(task_site_number(site), s->count, s->work));
      end = encode_histogram(end, s->sizes);
      end = encode_histogram(end, s->subtrees);
      put_head(m, LOG_TOTALS, end);
    } else {
      zero_bytes(s, sizeof *s);
    }
    s->count = s->work = 0;
    s->listed = false;
  }
}
#endif
