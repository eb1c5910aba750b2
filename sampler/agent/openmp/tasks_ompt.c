// Tasks on libomp, through OMPT. The few declarations needed are those of OpenMP 5.1, chapter 4,
// since omp-tools.h is often not installed. There is room for one tool: the user's own comes first.
#include "openmp/tasks.h"
#ifdef HPCIMB_TRACING
#include <link.h>
#include <stdlib.h>

#include "base/clock.h"
#include "core/threads.h"
#include "wrap/wrap.h"

enum { ON_CREATE = 5, ON_SCHEDULE = 6, ON_SYNC_WAIT = 16, ON_DEPENDENCES = 18, ON_SYNC = 23, SET_ALWAYS = 5 };
enum { EXPLICIT = 4, TASKWAIT = 0x10, UNDEFERRED = 1 << 27, FINAL = 1 << 29 };
enum { COMPLETE = 1, YIELD, CANCEL, DETACH, EARLY_FULFIL, LATE_FULFIL, SWITCH, TASKWAIT_COMPLETE };
enum { SYNC_TASKWAIT = 5, SYNC_TASKGROUP, SYNC_REDUCTION, SCOPE_BEGIN = 1 };
enum { SPARE_TASKS = 256 }; // that a member keeps for its next ones

struct dependence {
  void *address;
  int type;
};

struct tool {
  int (*initialise)(void *(*lookup)(const char *name), int device, void **data);
  void (*finalise)(void **data);
  void *data;
};

static int (*get_parallel_info)(int level, void **data, int *size);
static int (*get_task_info)(int level, int *flags, struct task ***data, void **frame, void **parallel, int *thread);
static _Atomic bool listening;
static struct {
  const char *start, *end;
} runtime_code;

static struct task *new_task(struct recorder *m) {
  struct task *t = m->spare;
  if (t) {
    m->spare = t->next_free;
    m->spare_count--;
    return t;
  }
  int saved = errno;
  t = malloc(sizeof *t);
  errno = saved;
  return t;
}

static void free_task(struct recorder *m, struct task *t) {
  if (m->spare_count == SPARE_TASKS) return free(t);
  t->next_free = m->spare;
  m->spare = t;
  m->spare_count++;
}

void tasks_ompt_release(struct recorder *m) {
  while (m->spare) free(new_task(m));
}

static struct recorder *listener(void) {
  struct recorder *m = task_recorder();
  return m && m->back_end == BY_OMPT ? m : NULL;
}

// in_region is false inside a region that clang serialises by itself, which no wrapper sees.
static bool in_region(const struct recorder *m) {
  void *parallel = NULL;
  int size;
  get_parallel_info(0, &parallel, &size);
  return parallel == m->parallel;
}

static struct ticket *new_ticket(struct recorder *m) {
  enum { TRIES = 4 };
  for (int i = 0; i < TRIES; i++) {
    struct ticket *k = &m->tickets[m->next_ticket++ % COUNT(m->tickets)];
    if (atomic_load_explicit(&k->held, memory_order_acquire)) continue;
    atomic_store_explicit(&k->held, true, memory_order_relaxed);
    return k;
  }
  int saved = errno;
  struct ticket *k = aligned_alloc(_Alignof(struct ticket), sizeof *k);
  errno = saved;
  if (k) k->allocated = true;
  return k;
}

static struct task *redeem(struct recorder *m, struct ticket *k) {
  struct task *t = new_task(m);
  if (t) {
    t->origin = k->origin;
    t->name = 0;
    t->hint = NULL;
  }
  if (k->allocated) free(k);
  else atomic_store_explicit(&k->held, false, memory_order_release);
  return t;
}

// A task's word is NULL if it is implicit or not traced, and a ticket's address plus one until it starts.
static struct task *task_of(struct recorder *m, struct task **data) {
  if (data && (uintptr_t)*data & 1) *data = redeem(m, (struct ticket *)((uintptr_t)*data - 1));
  return data && *data ? *data : &m->implicit;
}

static struct task **current_data(void) {
  struct task **data = NULL;
  get_task_info(0, NULL, &data, NULL, NULL, NULL);
  return data;
}

// site_of gives the tasks that libomp creates by itself, to split a long taskloop, their creator's site.
static uint16_t site_of(const struct recorder *m, const struct task *parent, const char *caller) {
  if (m->hint) return task_site(m->hint);
  if (parent != &m->implicit && caller >= runtime_code.start && caller < runtime_code.end) return parent->origin.site;
  return task_site(caller ? caller - 1 : NULL);
}

static void on_create(struct task **creator, const void *frame, struct task **data, int flags, int dependent,
                      const char *caller) {
  (void)frame;
  struct recorder *m = listener();
  if (m) m->last_creation = 0;
  if (!m || !in_region(m)) return flags & EXPLICIT ? tasks_untraced() : (void)0;
  struct task *parent = task_of(m, creator);
  if (flags & TASKWAIT) {
    task_await(m, parent, clock_fast());
    parent->waiting = true;
    return;
  }
  struct ticket *k = flags & EXPLICIT ? new_ticket(m) : NULL;
  if (!k) return;
  // A team of one defers nothing. There, a task with if(0) is known by being current already.
  bool called = parent->origin.final || (flags & UNDEFERRED && (m->size > 1 || current_data() == data));
  k->origin.site = site_of(m, parent, caller);
  k->origin.final = flags & FINAL;
  nanos now = clock_fast();
  task_create(m, parent, called ? STOP_CALL : STOP_CREATE, &k->origin, dependent, now);
  *data = (struct task *)((uintptr_t)k + 1);
  strand_start(m, parent, now); // OMPT does not say when the creation is over
}

static void on_dependences(struct task **data, const struct dependence *list, int count) {
  enum { IN = 1, MUTEX = 4, SOURCE, SINK, SET, ALL_MEMORY = 34 };
  (void)data;
  struct recorder *m = listener();
  for (int i = 0; m && m->last_creation && i < count; i++) {
    int type = list[i].type;
    if (type == SOURCE || type == SINK) continue; // of an ordered loop
    task_depend(m, type == IN ? ACCESS_IN : type == MUTEX ? ACCESS_MUTEX : type == SET ? ACCESS_SET : ACCESS_OUT,
                type >= ALL_MEMORY ? NULL : list[i].address);
  }
}

static void switch_to(struct recorder *m, struct task *t, nanos now) {
  m->hint = NULL;
  if (t != &m->implicit && !t->name) return task_begin(m, t, now);
  m->current = t;
  m->hint = t->hint;
  if (!t->waiting) strand_start(m, t, now);
}

static void on_schedule(struct task **from, int status, struct task **to) {
  if (status == EARLY_FULFIL || status == LATE_FULFIL) return;
  struct recorder *m = listener();
  if (!m) return;
  if (status == TASKWAIT_COMPLETE) {
    struct task *t = task_of(m, current_data());
    if (in_region(m)) {
      t->waiting = false;
      strand_start(m, t, clock_fast());
    }
    return;
  }
  struct task *prior = task_of(m, from), *next = task_of(m, to);
  if (next == prior) { // tasks that are not traced, or an untied one that offered to move and goes on at once
    if (prior != &m->implicit && m->current != prior) {
      m->running = false;
      switch_to(m, prior, clock_fast());
    }
    return;
  }
  nanos now = clock_fast();
  bool over = status != SWITCH && status != YIELD;
  if (over && prior != &m->implicit) {
    if (prior->name) task_end(m, prior, next, now); // or else it was cancelled before it began
    *from = NULL;
    free_task(m, prior);
  } else {
    if (m->current == prior) prior->hint = m->hint;
    strand_stop(m, prior, STOP_SWITCH, now);
  }
  if (!over || to) switch_to(m, next, now);
}

static void on_sync(int kind, int endpoint, void *parallel, struct task **data, const void *caller) {
  (void)caller;
  struct recorder *m = listener();
  // The closing barrier comes after the region's code. A worker hears of its end only much later.
  if (!m || kind == SYNC_REDUCTION || !parallel || (parallel != m->parallel && !in_region(m))) return;
  struct task *t = task_of(m, data);
  nanos now = clock_fast();
  if (endpoint == SCOPE_BEGIN)
    strand_stop(m, t, kind == SYNC_TASKWAIT ? STOP_WAIT : kind == SYNC_TASKGROUP ? STOP_GROUP : STOP_BARRIER, now);
  else if (kind == SYNC_TASKGROUP) strand_stop(m, t, STOP_GROUP_END, now); // if it had no need to wait
  t->waiting = endpoint == SCOPE_BEGIN && kind != SYNC_TASKGROUP;
  if (!t->waiting) strand_start(m, t, now);
}

static void on_sync_wait(int kind, int endpoint, void *parallel, struct task **data, const void *caller) {
  (void)parallel, (void)caller;
  struct recorder *m = kind == SYNC_TASKGROUP && endpoint == SCOPE_BEGIN ? listener() : NULL;
  if (!m || !in_region(m)) return;
  struct task *t = task_of(m, data);
  strand_stop(m, t, STOP_GROUP_END, clock_fast());
  t->waiting = true;
}

static int find_runtime_code(struct dl_phdr_info *module, size_t size, void *inside) {
  (void)size;
  for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
    const char *start = (const char *)(module->dlpi_addr + p->p_vaddr);
    if (p->p_type != PT_LOAD || (uintptr_t)inside - (uintptr_t)start >= p->p_memsz) continue;
    runtime_code.start = start;
    runtime_code.end = start + p->p_memsz;
    return 1;
  }
  return 0;
}

static int initialise(void *(*lookup)(const char *name), int device, void **data) {
  (void)device, (void)data;
  dl_iterate_phdr(find_runtime_code, (void *)lookup);
  int (*set)(int event, void *callback) = (int (*)(int, void *))lookup("ompt_set_callback");
  get_parallel_info = (__typeof__(get_parallel_info))lookup("ompt_get_parallel_info");
  get_task_info = (__typeof__(get_task_info))lookup("ompt_get_task_info");
  bool complete = set && get_parallel_info && get_task_info && set(ON_CREATE, on_create) == SET_ALWAYS &&
                  set(ON_SCHEDULE, on_schedule) == SET_ALWAYS && set(ON_DEPENDENCES, on_dependences) == SET_ALWAYS &&
                  set(ON_SYNC, on_sync) == SET_ALWAYS && set(ON_SYNC_WAIT, on_sync_wait) == SET_ALWAYS;
  listening = complete;
  return complete;
}

static void finalise(void **data) { (void)data; }

// libomp calls its own function of this name, which looks for a tool, unless a tool's takes its place.
BOUND_WRAPPER(struct tool *, ompt_start_tool, (unsigned version, const char *runtime)) {
  static struct tool ours = {initialise, finalise, NULL};
  agent_start();
  struct tool *theirs = BOUND(ompt_start_tool)(version, runtime);
  const char *named = getenv("OMP_TOOL_LIBRARIES");
  return theirs || (named && *named) || !agent_active() || !journal_wanted(STREAM_TASKS) || listening ? theirs : &ours;
}

bool tasks_ompt_counts(void) { return listening; }

bool tasks_ompt_join(struct recorder *m) {
  return listening && get_parallel_info(0, (void **)&m->parallel, &m->size);
}

// OMPT places a taskloop inside libomp, so its site is taken from the task that is its pattern.
struct pattern {
  void *shared, *body;
};

BOUND_WRAPPER(void, __kmpc_taskloop,
              (void *place, int id, struct pattern *task, int deferred, void *lower, void *upper, int64_t step,
               int nogroup, int schedule, uint64_t grain, void *copy)) {
  struct recorder *m = listener();
  if (m) m->hint = task->body;
  BOUND(__kmpc_taskloop)(place, id, task, deferred, lower, upper, step, nogroup, schedule, grain, copy);
  if (m) m->hint = NULL;
}
#endif
