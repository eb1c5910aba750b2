// The regions whose tasks are recorded, and what all their members share: clock, sites and journal.
// Only outermost regions are recorded. A nested one is work of the strand that opens it.
#include "openmp/tasks.h"
#ifdef HPCIMB_TRACING
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/copy.h"
#include "core/threads.h"
#include "openmp/parallel.h"
#include "openmp/runtime.h"

enum { MAX_TEAMS = 16 }; // outermost regions open at once

// internal/journal/tasks/journal.go has the fields.
enum entry { TOLD_THREAD, TOLD_LOG, TOLD_MEMBER, TOLD_REGION, TOLD_UNTRACED, TOLD_NO_OMPT };

THREAD_LOCAL struct membership membership;
_Atomic uint64_t tasks_logged;

static struct task_team teams[MAX_TEAMS];
static _Atomic uint64_t regions, untraced;
static _Atomic uint32_t prepared; // the journal's generation, plus one
static struct {
  const void *_Atomic code;
  _Atomic uint32_t number;
} sites[MAX_TASK_SITES];

static bool write_entry(enum entry kind, const uint64_t *numbers, size_t count, const uint8_t *bytes, size_t size) {
  size_t written = self ? journal_write(self, STREAM_TASKS, kind, numbers, count, bytes, size) : 0;
  atomic_fetch_add_explicit(&tasks_logged, written, memory_order_relaxed);
  return written;
}
#define WRITE(kind, ...) write_entry(kind, NUMBERS(__VA_ARGS__), NULL, 0)

static void write_untraced(void) {
  uint64_t count = untraced ? atomic_exchange(&untraced, 0) : 0;
  if (count && !WRITE(TOLD_UNTRACED, count)) untraced += count;
}

// prepare runs once in each process, and forgets what a fork's child inherits.
static void prepare(void) {
  uint32_t wanted = journal_generation + 1;
  if (prepared == wanted) return;
  uint32_t before = atomic_exchange(&prepared, wanted);
  if (before == wanted) return;
  if (before) {
    zero_bytes(sites, sizeof sites);
    tasks_logged = untraced = 0;
  } else {
    atexit(write_untraced);
  }
}

void tasks_untraced(void) {
  if (!journal_wanted(STREAM_TASKS)) return;
  prepare();
  atomic_fetch_add_explicit(&untraced, 1, memory_order_relaxed);
}

uint16_t task_site(const void *code) {
  enum { SLOTS = MAX_TASK_SITES - 1 };
  unsigned slot = (uint32_t)((uintptr_t)code >> 4) % SLOTS;
  for (unsigned tried = 0; code && tried < SLOTS; tried++, slot = (slot + 1) % SLOTS) {
    const void *found = atomic_load_explicit(&sites[slot].code, memory_order_relaxed);
    if (!found && atomic_compare_exchange_strong(&sites[slot].code, &found, code)) found = code;
    if (found != code) continue;
    if (!task_site_number((uint16_t)slot)) sites[slot].number = journal_site(self, code);
    return (uint16_t)slot;
  }
  return SLOTS;
}

uint32_t task_site_number(uint16_t site) { return atomic_load_explicit(&sites[site].number, memory_order_relaxed); }

void log_send(struct recorder *m) {
  size_t done = 0;
  for (size_t size; (size = MIN(m->used - done, MAX_JOURNAL_BYTES)); done += size)
    if (!write_entry(TOLD_LOG, NUMBERS(m->number, m->index, m->sent + done, size), m->log + done, size)) break;
  if (done && done < m->used) memmove(m->log, m->log + done, m->used - done);
  m->sent += done;
  m->used -= done;
}

static struct task_team *team_of(const struct region *r) {
  for (struct task_team *team = teams; team < teams + MAX_TEAMS; team++)
    if (team->region == r) return team;
  return NULL;
}

void tasks_open(const struct region *r) {
  if (!r || !journal_wanted(STREAM_TASKS)) return;
  prepare();
  if (!membership.nested && !task_recorder() && !r->team.outer_link && tasks_logged < 2 * TASK_LOG_CAP)
    for (struct task_team *team = teams; team < teams + MAX_TEAMS; team++) {
      if (atomic_exchange(&team->taken, true)) continue;
      team->size = 0;
      team->generation = journal_generation;
      team->start = clock_fast();
      team->number = ++regions;
      team->region = r;
      return;
    }
  membership.nested++;
}

static void introduce_thread(bool blind) {
  static THREAD_LOCAL uint32_t introduced;
  if (introduced == journal_generation + 1 || !WRITE(TOLD_THREAD, (uint64_t)self->tid)) return;
  introduced = journal_generation + 1;
  if (blind) write_entry(TOLD_NO_OMPT, NULL, 0, NULL, 0);
}

void tasks_join(const struct region *r) {
  struct task_team *team = self && journal_wanted(STREAM_TASKS) ? team_of(r) : NULL;
  const struct runtime *runtime = team ? runtime_of(r->opened_by) : NULL;
  unsigned index = runtime ? team->size++ : MAX_MEMBERS;
  if (index >= MAX_MEMBERS) return;
  if (!index) team->libomp = runtime->libomp;
  struct recorder *m = team->members[index];
  if (!m) m = team->members[index] = arena_alloc(sizeof *m);
  if (!m) return;
  m->team = team;
  m->number = team->number;
  m->index = index;
  m->tid = self->tid;
  recorder_start(m);
  m->back_end = !runtime->libomp ? BY_WRAPPERS : tasks_ompt_join(m) ? BY_OMPT : BY_NOTHING;
  introduce_thread(m->back_end == BY_NOTHING);
  membership = (struct membership){m, m->number, 0};
  strand_start(m, &m->implicit, clock_fast());
}

void tasks_leave(const struct region *r) {
  struct recorder *m = task_recorder();
  if (!m || m->team->region != r) return;
  strand_stop(m, &m->implicit, STOP_SWITCH, clock_fast());
  m->left = true;
}

static void write_region(struct task_team *team) {
  unsigned size = MIN(team->size, MAX_MEMBERS);
  bool wanted = false;
  for (unsigned i = 0; i < size; i++)
    wanted |= team->members[i] && (team->members[i]->created || team->members[i]->sent);
  if (!wanted) return;
  nanos end = clock_fast();
  for (unsigned i = 0; i < size; i++) {
    struct recorder *m = team->members[i];
    if (!m) continue;
    recorder_finish(m, end);
    tasks_ompt_release(m);
    log_send(m);
    WRITE(TOLD_MEMBER, m->number, i, (uint64_t)m->tid, m->sent + m->used);
  }
  WRITE(TOLD_REGION, team->number, (uint64_t)team->start, (uint64_t)(end - team->start), size, team->libomp);
}

void tasks_close(const struct region *r) {
  if (!journal_wanted(STREAM_TASKS)) return;
  struct task_team *team = team_of(r);
  if (!team) {
    membership.nested--;
    return;
  }
  if (team->generation == journal_generation) write_region(team);
  team->number = 0;
  team->region = NULL;
  team->taken = false;
}
#endif
