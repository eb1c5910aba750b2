// Recording OpenMP tasks. Two back ends, tasks_gomp.c and tasks_ompt.c, tell one recorder when a
// strand of a task starts and why it stops.
//
// Each member of a team appends to a log of its own. When a small task ends and everything logged
// since its start belongs to it, the log is wound back and one record stands for the whole subtree.
// The logs belong to the region, not to the threads: tasks run in the closing barrier, after the
// last code of ours in a worker, so it is the opener that writes out what is left (tasks_team.c).
#pragma once
#ifdef HPCIMB_TRACING
#include "core/journal.h"
#include "core/threads.h"
#include "openmp/parallel.h"

enum {
  MAX_TASK_SITES = 256, // the last stands for all further ones
  SIZE_CLASSES = 40,    // powers of two of nanoseconds
  LOG_SIZE = 64 << 10,
  LOG_BATCH = 4 << 10, // a log is sent at this size, unless that would spoil a contraction
};

enum { STREAM_TASKS = 1 };

// The kinds of entry in a log; internal/journal/tasks/log.go has the fields. A strand's is named by why it stopped.
enum task_record {
  STOP_SWITCH,
  STOP_CREATE,
  STOP_CALL, // it created a task that must end before it goes on
  STOP_WAIT,
  STOP_AWAIT, // a taskwait with dependences
  STOP_GROUP,
  STOP_GROUP_END,
  STOP_BARRIER,
  LOG_BEGIN,
  LOG_SUBTREE,
  LOG_DEPEND,
  LOG_FOLDED,
  LOG_TOTALS,
};
enum access { ACCESS_IN, ACCESS_OUT, ACCESS_MUTEX, ACCESS_SET };
enum back_end { BY_WRAPPERS, BY_OMPT, BY_NOTHING };

// A name is a member's index in its low bits and that member's count above them. An implicit task's count is 0.
typedef uint64_t task_name;
enum { MEMBER_BITS = 12, MAX_MEMBERS = 1 << MEMBER_BITS };

// What a task inherits. libgomp gives all tasks of a taskloop the same.
struct origin {
  task_name creation, parent;
  nanos ready;  // when it was created, or 0 if it may have had to wait for others
  nanos offset; // the parent's path at that time
  uint16_t site;
  bool called, final;
};

struct task {
  struct origin origin;
  task_name name;
  nanos start, own;
  nanos path, children_path; // the longest chains from its start: to now, and to the end of a child
  nanos work, queued;        // with the descendants that ended inside it, as are the next two
  uint64_t count, strands;
  uint64_t strands_before, mark; // the member's, at its start
  nanos mark_time;
  struct recorder *home;
  uint64_t absent;           // children that have not ended inside it
  bool unwaited, entangled;  // it has children that it has not waited for; its span needs the full graph
  bool waiting;              // for the OMPT back end
  const void *hint;          // likewise: the recorder's, while other tasks run
  struct task *next_free;
};

// A ticket carries an origin from the creator to the thread that starts the task, in one cache line.
struct ticket {
  _Alignas(64) struct origin origin;
  _Atomic bool held;
  bool allocated; // not one of a recorder's
};

struct site_totals {
  uint64_t count, work, sizes[SIZE_CLASSES], subtrees[SIZE_CLASSES];
  bool listed;
};

struct recorder {
  struct task_team *team;
  uint64_t number; // the team's
  unsigned index;
  long tid;
  enum back_end back_end;
  bool running, left, folding, created;
  struct task *current, implicit;
  task_name running_name; // these two spare a look at `current`, which another thread may have ended
  uint16_t running_site;
  nanos since, logged_until, grain;
  uint64_t names, strands, sent;
  struct {
    nanos start, end, work, longest, queued;
    uint64_t count;
  } fold;
  const void *hint, *parallel; // for the OMPT back end: the body of the tasks being created, and the region
  int size;                    // of that region's team
  struct task *spare;          // likewise: the records of tasks that have ended
  unsigned spare_count;
  task_name last_creation;
  unsigned listed_count;
  uint16_t listed[MAX_TASK_SITES];
  size_t used;
  unsigned next_ticket;
  struct ticket tickets[512]; // libomp queues 256 tasks for a thread
  uint8_t log[LOG_SIZE];
  struct site_totals totals[MAX_TASK_SITES];
};

struct task_team {
  _Atomic uint64_t number; // of the open region, or 0
  const struct region *_Atomic region;
  nanos start;
  bool libomp;
  _Alignas(64) _Atomic unsigned size;
  _Atomic bool taken;
  uint32_t generation;
  struct recorder *members[MAX_MEMBERS];
};

struct membership {
  struct recorder *recorder;
  uint64_t number;
  unsigned nested; // regions that this thread has opened inside the recorded one
};
extern THREAD_LOCAL struct membership membership;

// task_recorder returns the calling thread's recorder, or NULL where nothing is recorded.
static inline struct recorder *task_recorder(void) {
  struct recorder *m = membership.recorder;
  if (!m || membership.nested) return NULL;
  return atomic_load_explicit(&m->team->number, memory_order_relaxed) == membership.number ? m : NULL;
}

// For parallel.c.
void tasks_open(const struct region *r);
void tasks_join(const struct region *r);
void tasks_leave(const struct region *r);
void tasks_close(const struct region *r);

// tasks_untraced counts a construct that passes through.
void tasks_untraced(void);

// task_site returns the index of the construct that `code` belongs to; task_site_number that of its stack.
uint16_t task_site(const void *code);
uint32_t task_site_number(uint16_t site);

// log_send passes a member's log to the calling thread's journal, or as much as fits.
void log_send(struct recorder *m);

// tasks_logged counts the bytes of this process.
extern _Atomic uint64_t tasks_logged;

// In the following, t is the task that the runtime says is running.
void strand_start(struct recorder *m, struct task *t, nanos now);
void strand_stop(struct recorder *m, struct task *t, enum task_record why, nanos now);

// task_mark logs a wait that is known only once it is over, as an empty strand after the last one.
static inline void task_mark(struct recorder *m, struct task *t, enum task_record why) {
  strand_start(m, t, 0);
  strand_stop(m, t, why, 0);
}

// task_create stops t's strand with STOP_CREATE or STOP_CALL, and completes the new task's origin, which has its site
// and `final` set.
void task_create(struct recorder *m, struct task *t, enum task_record why, struct origin *origin, bool dependent,
                 nanos now);

// task_await stops it for a taskwait with dependences.
void task_await(struct recorder *m, struct task *t, nanos now);

// task_depend follows either of those.
void task_depend(struct recorder *m, enum access access, const void *address);

// task_begin needs only t's origin to be set. task_end is told which task the thread returns to.
void task_begin(struct recorder *m, struct task *t, nanos now);
void task_end(struct recorder *m, struct task *t, struct task *outer, nanos now);

// recorder_start readies a log for a region, and recorder_finish completes it.
void recorder_start(struct recorder *m);
void recorder_finish(struct recorder *m, nanos now);

// tasks_barrier_enter and _leave bracket a call of libgomp that ends in a barrier.
struct task *tasks_barrier_enter(void);
void tasks_barrier_leave(struct task *t);

// tasks_copy_enter and _leave bracket the start of a single construct with copyprivate.
struct task *tasks_copy_enter(void);
void tasks_copy_leave(struct task *t, bool waited);

// tasks_ompt_join says whether OMPT will tell of m's tasks.
bool tasks_ompt_join(struct recorder *m);

// tasks_ompt_release frees m's spare records, which would pass for leaks of the program's.
void tasks_ompt_release(struct recorder *m);

// tasks_ompt_counts says whether OMPT counts the tasks that pass through.
bool tasks_ompt_counts(void);

// Beyond this many bytes a process keeps only totals, and beyond twice as many nothing. It stands
// for about a million nodes, which take a second to analyse.
#define TASK_LOG_CAP ((uint64_t)8 << 20)
#else
#define tasks_open(r) (void)0
#define tasks_join(r) (void)0
#define tasks_leave(r) (void)0
#define tasks_close(r) (void)0
#define tasks_barrier_enter() NULL
#define tasks_barrier_leave(t) (void)(t)
#define tasks_copy_enter() NULL
#define tasks_copy_leave(t, waited) (void)(t)
#endif
