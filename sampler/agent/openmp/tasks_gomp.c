// Tasks on libgomp, which has no OMPT. The runtime is handed a function of ours and a parcel: what
// the task inherits, followed by the program's own data. On libomp these calls pass through.
#include "openmp/tasks.h"
#ifdef HPCIMB_TRACING
#include <stdlib.h>
#include <string.h>

#include "core/threads.h"
#include "wrap/wrap.h"

enum {
  FINAL = 1 << 1,
  DEPEND = 1 << 3,
  IF = 1 << 10,
  NOGROUP = 1 << 11,
  REDUCTION = 1 << 12,
  DETACH = 1 << 13,
  KNOWN_FLAGS = 0x7f1f,     // with untied, mergeable, priority, up, grainsize and strict, which change nothing here
  LARGEST_ON_STACK = 1024, // a parcel; tasks can nest deeply on small stacks
};

typedef void task_body(void *);
typedef void task_copier(void *to, void *from);

struct parcel {
  // The runtime takes these for the program's: it writes a detach event into the first, or a
  // taskloop's bounds into the first two, and reads a taskloop's reductions from the third.
  uintptr_t words[3];
  task_body *body;
  task_copier *copy;
  void *source; // for `copy`
  uint32_t offset, written; // of the program's data; how many words the runtime writes
  struct origin origin;
};

// interrupt stops whatever strand is running, and returns its task or NULL.
static struct task *interrupt(struct recorder *m, enum task_record why) {
  if (!m || m->back_end != BY_WRAPPERS || !m->running) return NULL;
  strand_stop(m, m->current, why, clock_fast());
  return m->current;
}

static void resume(struct task *t) {
  struct recorder *m = t ? task_recorder() : NULL;
  if (m) strand_start(m, t, clock_fast());
}

static void run_task(void *block) {
  struct parcel *p = block;
  uintptr_t *data = (uintptr_t *)((char *)block + p->offset);
  for (unsigned i = 0; i < p->written; i++) data[i] = p->words[i];
  struct recorder *m = task_recorder();
  if (!m) return p->body(data);
  struct task t, *outer = m->current, *interrupted = interrupt(m, STOP_SWITCH);
  t.origin = p->origin;
  task_begin(m, &t, clock_fast());
  p->body(data);
  task_end(m, &t, outer, clock_fast());
  resume(interrupted);
}

// copy_task runs the program's copy constructors, which are work of the creator.
static void copy_task(void *to, void *from) {
  struct parcel *p = to;
  struct recorder *m = task_recorder();
  *p = *(struct parcel *)from;
  if (p->written == 1) {
    *(uintptr_t *)p->source = p->words[0];
    p->written = 0;
  }
  bool paused = m && !m->running;
  if (paused) resume(m->current);
  p->copy((char *)to + p->offset, p->source);
  if (paused) interrupt(m, STOP_SWITCH);
}

// A packing is the runtime's view of a task's data.
struct packing {
  struct parcel *parcel; // NULL if the task is to pass through
  task_copier *copy;
  long size, align;
  void *allocated;
};

static long parcel_offset(long align) { return ((long)sizeof(struct parcel) + align - 1) & -align; }

// room_for returns how many bytes of the caller's stack pack needs.
static size_t room_for(task_copier *copy, long size, long align) {
  long room = parcel_offset(align) + (copy ? 0 : size) + align;
  return room <= LARGEST_ON_STACK ? (size_t)room : 1;
}

// pack gives the runtime a copy function only if the program does: cancellation spares such tasks,
// and an undeferred taskloop would put all its copies on the stack.
static struct packing pack(char *room, task_body *body, void *data, task_copier *copy, long size, long align) {
  long offset = parcel_offset(align);
  struct packing k = {NULL, copy ? copy_task : NULL, offset + size, align, NULL};
  if (room_for(copy, size, align) == 1) {
    int saved = errno;
    room = k.allocated = malloc((size_t)(offset + (copy ? 0 : size) + align));
    errno = saved;
    if (!room) return k;
  }
  k.parcel = (struct parcel *)(((uintptr_t)room + (uintptr_t)align - 1) & -(uintptr_t)align);
  k.parcel->body = body;
  k.parcel->copy = copy;
  k.parcel->source = data;
  k.parcel->offset = (uint32_t)offset;
  k.parcel->written = 0;
  if (!copy && size) memcpy((char *)k.parcel + offset, data, (size_t)size);
  return k;
}

// creator returns the recorder if this construct is for the wrappers to record.
static struct recorder *creator(const void *body, unsigned flags, long size, long align) {
  struct recorder *m = task_recorder();
  if (m && m->back_end == BY_OMPT) {
    m->hint = body;
    return NULL;
  }
  if (m && m->back_end == BY_WRAPPERS && !(flags & ~KNOWN_FLAGS) && size >= 0 && align <= 1 << 20 &&
      !(align & (align - 1)))
    return m;
  if (!tasks_ompt_counts()) tasks_untraced();
  return NULL;
}

static void forget_hint(void) {
  struct recorder *m = task_recorder();
  if (m) m->hint = NULL;
}

// log_dependences reads either of GCC's lists: counts of each kind, their addresses, then depend objects.
static void log_dependences(struct recorder *m, void **list) {
  static const enum access of_object[] = {[1] = ACCESS_IN, ACCESS_OUT, ACCESS_OUT, ACCESS_MUTEX, ACCESS_SET};
  const uintptr_t *n = (const uintptr_t *)list;
  uintptr_t count = n[0] ? n[0] : n[1], outs = n[0] ? n[1] : n[2];
  if (!count) return;
  uintptr_t mutexes = outs + (n[0] ? 0 : n[3]), ins = n[0] ? count : mutexes + n[4];
  list += n[0] ? 2 : 5;
  for (uintptr_t i = 0; i < count; i++) {
    if (i < ins) {
      task_depend(m, i < outs ? ACCESS_OUT : i < mutexes ? ACCESS_MUTEX : ACCESS_IN, list[i]);
    } else {
      void **object = list[i];
      task_depend(m, (uintptr_t)object[1] < COUNT(of_object) ? of_object[(uintptr_t)object[1]] : ACCESS_OUT, object[0]);
    }
  }
}

static void create(struct recorder *m, struct parcel *p, bool deferred, unsigned flags) {
  struct task *t = m->current;
  p->origin.site = task_site((void *)p->body);
  p->origin.final = flags & FINAL;
  task_create(m, t, deferred && !t->origin.final ? STOP_CREATE : STOP_CALL, &p->origin, flags & DEPEND, clock_fast());
}

BOUND_WRAPPER(void, GOMP_task,
              (task_body * body, void *data, task_copier *copy, long size, long align, bool deferred, unsigned flags,
               void **depend, int priority, void *event)) {
  __auto_type runtime = BOUND(GOMP_task);
  struct recorder *m = creator((void *)body, flags, size, align);
  long aligned = MAX(align, (long)_Alignof(struct parcel));
  char room[m ? room_for(copy, size, aligned) : 1];
  struct packing k = m ? pack(room, body, data, copy, size, aligned) : (struct packing){0};
  if (!k.parcel) {
    runtime(body, data, copy, size, align, deferred, flags, depend, priority, event);
    return forget_hint();
  }
  struct task *t = m->current;
  if (flags & DETACH && data) {
    k.parcel->written = 1;
    k.parcel->words[0] = *(uintptr_t *)data;
  }
  create(m, k.parcel, deferred, flags);
  if (flags & DEPEND) log_dependences(m, depend);
  runtime(run_task, k.parcel, k.copy, k.size, k.align, deferred, flags, depend, priority, event);
  if (k.allocated) free(k.allocated);
  resume(t);
}

// The bounds are words of the same size, signed or not.
typedef void taskloop_call(task_body *, void *, task_copier *, long, long, unsigned, unsigned long, int, long, long,
                           long);

static void taskloop(taskloop_call *runtime, task_body *body, void *data, task_copier *copy, long size, long align,
                     unsigned flags, unsigned long tasks, int priority, long start, long end, long step) {
  struct recorder *m = creator((void *)body, flags, size, align);
  long aligned = MAX(align, (long)_Alignof(struct parcel));
  char room[m ? room_for(copy, size, aligned) : 1];
  struct packing k = m ? pack(room, body, data, copy, size, aligned) : (struct packing){0};
  if (!k.parcel) {
    runtime(body, data, copy, size, align, flags, tasks, priority, start, end, step);
    return forget_hint();
  }
  struct task *t = m->current;
  k.parcel->written = 2;
  if (flags & REDUCTION) k.parcel->words[2] = ((uintptr_t *)data)[2];
  if (!(flags & NOGROUP)) resume(interrupt(m, STOP_GROUP));
  create(m, k.parcel, flags & IF, flags);
  t->entangled = true; // only the runtime knows how many children there are
  runtime(run_task, k.parcel, k.copy, k.size, k.align, flags, tasks, priority, start, end, step);
  if (k.allocated) free(k.allocated);
  if (!(flags & NOGROUP)) task_mark(m, t, STOP_GROUP_END);
  resume(t);
}

#define TASKLOOP(name)                                                                                   \
  BOUND_WRAPPER(void, name,                                                                              \
                (task_body * body, void *data, task_copier *copy, long size, long align, unsigned flags, \
                 unsigned long tasks, int priority, long start, long end, long step)) {                  \
    taskloop(BOUND(name), body, data, copy, size, align, flags, tasks, priority, start, end, step);      \
  }
TASKLOOP(GOMP_taskloop)
TASKLOOP(GOMP_taskloop_ull)

#define PAUSE(name, why)                              \
  BOUND_WRAPPER(void, name, ()) {                     \
    __auto_type runtime = BOUND(name);                \
    struct task *t = interrupt(task_recorder(), why); \
    runtime();                                        \
    resume(t);                                        \
  }
PAUSE(GOMP_taskwait, STOP_WAIT)
PAUSE(GOMP_taskgroup_start, STOP_GROUP)
PAUSE(GOMP_taskgroup_end, STOP_GROUP_END)

BOUND_WRAPPER(void, GOMP_taskwait_depend, (void **depend)) {
  __auto_type runtime = BOUND(GOMP_taskwait_depend);
  struct recorder *m = task_recorder();
  struct task *t = m && m->back_end == BY_WRAPPERS ? m->current : NULL;
  if (t) {
    task_await(m, t, clock_fast());
    log_dependences(m, depend);
  }
  runtime(depend);
  resume(t);
}

struct task *tasks_barrier_enter(void) { return interrupt(task_recorder(), STOP_BARRIER); }
void tasks_barrier_leave(struct task *t) { resume(t); }

struct task *tasks_copy_enter(void) { return interrupt(task_recorder(), STOP_SWITCH); }

void tasks_copy_leave(struct task *t, bool waited) {
  if (t && waited) task_mark(task_recorder(), t, STOP_BARRIER);
  resume(t);
}
#endif
