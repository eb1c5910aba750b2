// The observer is made by a raw clone. So libc neither counts it nor waits for it, and it has a
// descriptor table of its own, which the program can neither see nor close. It blocks all signals,
// which also makes it immune to SIGXFSZ and SIGPIPE.
//
// It starts dormant: it touches nothing until the process has proved to be more than brief, and a
// process that ends before that does not wait for it. Even that is dear for the thousands of commands of a
// script, so in those it starts as if it had stepped aside.
#include "core/observer/observer.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/bare.h"
#include "base/proc.h"
#include "core/feature.h"
#include "core/observer/family.h"
#include "core/observer/round.h"
#include "core/output/output.h"
#include "core/output/tree.h"
#include "core/signals/fronts.h"
#include "core/signals/signals.h"

// Each wake-up costs a busy core some tens of microseconds. So the observer looks once a period only
// while threads have been blocking, less often for a while after, and seldom otherwise. A thread that
// finds it has blocked wakes it.
#define DOZE (16 * MILLISECOND)
#define DEEP_DOZE (48 * MILLISECOND)
#define DOZE_FOR (5 * SECOND)
#define SHORTEST_NAP MILLISECOND
#define ALERT_FOR (500 * MILLISECOND)
#define FIRST_WRITE (100 * MILLISECOND) // the interval doubles from here
#define WRITE_EVERY SECOND
#define PATIENCE (5 * SECOND) // how long an exit waits for a stalled file system

enum { OBSERVER_STACK = 128 << 10, CLOSE_UNSHARING = 2 }; // the second is CLOSE_RANGE_UNSHARE, which older headers lack

// Values of `order`, besides those of enum ending.
enum {
  ORDER_RUN = 0,
  ORDER_DORMANT = END_SUSPENDED + 1,
  ORDER_STAY_DORMANT, // a brief process is ending
  ORDER_STEP_ASIDE,   // end the thread, and write nothing
};

static _Alignas(16) char observer_stack[OBSERVER_STACK] BULK;
static _Atomic uint32_t tid;    // the kernel clears it when the thread is gone
static _Atomic uint32_t order;  // what the observer should do
static _Atomic uint32_t obeyed; // counts the orders carried out, and starts
static uint32_t last_tid;       // the same, but never cleared
static long owner;              // the process that has it: not the child of a fork
static _Atomic uint32_t own_bell, *_Atomic bell; // the first is rung while it is dormant
static _Atomic long commander; // the thread that may give orders, or 0
static _Atomic bool leaving;   // a thread is exiting
static _Atomic bool dozing, finished;
static _Atomic bool aside;
static unsigned ticks_aside;
static nanos slack; // of its timers
static bool late;   // the process started without it
static bool awaited, shares_descriptors; // as the thread starts

// What outlasts the thread.
static struct {
  bool begun;
  nanos started, next_write, write_interval, last_event;
} schedule;

bool observer_running(void) { return tid && !finished && owner == settings.pid; }

void observer_ring(void) {
  _Atomic uint32_t *word = bell;
  if (!word) return;
  ++*word;
  futex_wake(word);
}

static void acknowledge(void) {
  obeyed++;
  futex_wake(&obeyed);
}

// Copies of the program's descriptors would keep its pipes open after it has closed them. Since Linux
// 5.9 a thread can trade a shared table for an empty one; before, its maker waits while it closes copies.
static bool can_unshare_descriptors(void) { return !SYS(SYS_close_range, UINT32_MAX, UINT32_MAX, 0); }

static void drop_descriptors(void) {
  if (!SYS(SYS_close_range, 0, UINT32_MAX, CLOSE_UNSHARING)) return;
  if (shares_descriptors) { // the kernel is out of memory
    finished = true;
    acknowledge(), SYS(SYS_exit, 0);
  }
  char status[2048];
  uint64_t size = 1024;
  proc_read("/proc/thread-self/status", status, sizeof status);
  proc_field(status, "FDSize", &size);
  while (size--) SYS(SYS_close, size);
}

// A fixed interval could keep step with a loop of the program's, and always miss the same phase.
static nanos jittered(nanos interval) {
  static uint64_t state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return interval / 2 + (nanos)((state >> 33) % (uint64_t)interval);
}

// obey carries out an order to pause or stop, and returns whether to go on.
static bool obey(uint32_t ending) {
  bool stops = ending == END_SUSPENDED || ending == END_WINDOW || ending == ORDER_STEP_ASIDE;
  if (ending != ORDER_STEP_ASIDE) round_visit(true, true, commander), output_flush((enum ending)ending);
  for (struct thread *t = first_thread; stops && t; t = t->next) sources_close(t);
  if (stops) output_close();
  acknowledge();
  if (stops) return false;
  for (uint32_t heard = *bell; order != ORDER_RUN; heard = *bell) futex_wait(bell, heard, SECOND);
  acknowledge();
  return true;
}

// nap returns how long to sleep, given the time since a thread last blocked.
static nanos nap(nanos quiet) {
  dozing = quiet >= ALERT_FOR;
  // With a tick's slack, the kernel wakes us from the tick's interrupt and not from one of our own.
  nanos wanted = dozing && !profiling_admitted ? settings.tick : 50 * MICROSECOND;
  if (slack != wanted) SYS(SYS_prctl, PR_SET_TIMERSLACK, slack = wanted);
  nanos interval = jittered(!dozing            ? MAX(MIN(settings.period, DOZE), SHORTEST_NAP)
                            : quiet < DOZE_FOR ? DOZE
                                               : DEEP_DOZE);
  FEATURES_WITH(next_round) {
    nanos longest = feature->next_round();
    interval = MIN(interval, longest);
  }
  // A CPU timer of the program's signals the thread that the tick finds running. If that is us, the
  // kernel wakes some other thread instead, perhaps a sleeping one. So we keep clear of ticks.
  nanos to_tick = settings.tick - (clock_now() + interval) % settings.tick;
  return profiling_admitted && to_tick < settings.tick / 3 ? interval + to_tick + settings.tick / 16 : interval;
}

static void lie_dormant(void) {
  for (uint32_t heard = *bell, told; (told = order) == ORDER_DORMANT || told == ORDER_STAY_DORMANT; heard = *bell) {
    nanos left = told == ORDER_DORMANT ? schedule.started + TOO_BRIEF - clock_now() : SECOND;
    if (left > 0) futex_wait(bell, heard, left);
    else atomic_compare_exchange_strong(&order, &told, ORDER_RUN);
  }
}

// begin forgets what the child of a fork has inherited.
static void begin(void) {
  clock_speed_up(settings.vdso);
  output_reset(schedule.started);
  tree_reset();
  ledgers_reset();
  FEATURES_CALL(observer_reset);
  if (late && clock_now() > schedule.started + 2 * TOO_BRIEF) round_catch_up();
  schedule.begun = true, schedule.last_event = 0;
  schedule.write_interval = FIRST_WRITE, schedule.next_write = schedule.started + FIRST_WRITE;
}

static void observe(void) {
  drop_descriptors();
  slack = 0;
  if (awaited && order != ORDER_RUN) acknowledge(), awaited = false;
  lie_dormant();
  if (!schedule.begun) begin();
  bell = family_bell();
  family_enrol();
  for (struct thread *t = first_thread; t; t = t->next) {
    ledger_forget_descriptors(&t->ledger);
    if (t->state == THREAD_LIVE) sources_tend(t);
  }
  FEATURES_CALL(observer_start);
  if (awaited) acknowledge();
  SYS(SYS_prctl, PR_SET_NAME, "hpcimb");
  for (bool hurry = false; !output_failed();) {
    uint32_t heard = *bell;
    nanos now = clock_now(), edge = now < settings.begin ? settings.begin : settings.end;
    nanos interval = nap(now < schedule.started + FIRST_WRITE ? 0
                         : schedule.last_event                ? now - schedule.last_event
                                                              : DOZE_FOR);
    if (order == ORDER_RUN && !hurry && !family_asked()) futex_wait(bell, heard, MAX(MIN(interval, edge - now), 0));
    dozing = false;
    uint32_t ending = order;
    // it may be sent aside all the time
    if (ending != ORDER_RUN && (ending != ORDER_STEP_ASIDE || clock_now() < schedule.next_write)) {
      if (obey(ending)) continue;
      return;
    }
    if (family_asked()) { // should the process live on, later records withdraw the ending
      round_visit(true, true, commander);
      output_flush(END_QUICK_EXIT);
      family_answer();
      schedule.next_write = clock_now() + WRITE_EVERY;
    }
    now = clock_now();
    bool write = now >= schedule.next_write, over = now >= settings.end;
    FEATURES_WITH(wants_write) write = write || feature->wants_write();
    heard = *bell;
    struct round round = round_visit(over, write || over, commander);
    if (!round.live) round = round_visit(over, true, commander); // one may have started behind the round's back
    hurry = heard != *bell;
    if (round.eventful) schedule.last_event = now;
    if (over || !round.live) { // we must not be what keeps the process alive
      output_flush(over ? END_WINDOW : END_EXIT);
      break;
    }
    if (!write) continue;
    hurry |= round_census(round.live);
    output_flush(0);
    signals_review();
    module_generation++; // libc unloads some libraries without calling dlclose
    schedule.write_interval = MIN(2 * schedule.write_interval, WRITE_EVERY);
    schedule.next_write = now + schedule.write_interval;
  }
  timers_retire();
  FEATURES_CALL(stop);
  finished = true;
  acknowledge();
  SYS(SYS_exit, last_exit_status);
}

static void await(uint32_t before) {
  for (nanos end = clock_now() + PATIENCE, now; obeyed == before && !finished && (now = clock_now()) < end;)
    futex_wait(&obeyed, before, end - now);
}

static void start(uint32_t first_order) {
  uint32_t before = obeyed;
  bool first = !schedule.begun;
  uint64_t mask = block_signals();
  order = first_order;
  owner = settings.pid;
  bell = &own_bell;
  shares_descriptors = can_unshare_descriptors();
  bool waits = awaited = !shares_descriptors || settings.exact;
  unsigned long sharing = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                          (shares_descriptors ? CLONE_FILES : 0);
  long result = clone_bare(sharing | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID, observer_stack + sizeof observer_stack,
                           (void *)&tid, observe);
  if (result > 0) last_tid = (uint32_t)result;
  if (result > 0 && waits) await(before);
  commander = 0;
  if (self && first && waits) sample_overlook_sleeps(self); // that wait was not the program's
  restore_signals(mask);
  if (result > 0) return;
  finished = true;
  timers_retire();
  // EINVAL follows unshare(CLONE_NEWPID)
  if (result != -EINVAL) output_warn("cannot start its thread", "", (int)-result);
}

void observer_start_again(void) { start(ORDER_RUN); }

void observer_start_anew(void) {
  if (finished) return;
  late = settings.forked ? aside && !schedule.begun : !settings.principal && !settings.exact;
  leaving = false;
  schedule.begun = false, schedule.started = clock_now();
  order = settings.exact ? ORDER_RUN : ORDER_DORMANT;
  ticks_aside = 0, aside = late;
  if (!late) start(order);
}

bool observer_dormant(void) { return order == ORDER_DORMANT || order == ORDER_STAY_DORMANT; }

static bool reorder(uint32_t from, uint32_t to) { return atomic_compare_exchange_strong(&order, &from, to); }

bool observer_attend(void) {
  observer_come_back();
  if (reorder(ORDER_DORMANT, ORDER_RUN)) observer_ring();
  return !finished;
}

void observer_wake(void) {
  if (dozing && atomic_exchange(&dozing, false)) observer_ring();
}

// take_command waits for another thread's order to be withdrawn, which after a successful exec is
// never: this thread ends first. One that is exiting has the right of way.
static bool take_command(bool exiting) {
  long me = SYS(SYS_gettid);
  if (exiting) leaving = true;
  for (nanos end = clock_now() + PATIENCE; !finished && (exiting || !leaving) && clock_now() < end;) {
    long holder = 0;
    if (atomic_compare_exchange_strong(&commander, &holder, me)) return true;
    if (holder == me || order == END_EXIT) break; // a handler has interrupted exec, or all is written
    futex_wait(&obeyed, obeyed, MILLISECOND);
  }
  return false;
}

// Signals are blocked while an order is given, since a handler may exit or exec too.
static bool give(uint32_t wanted) {
  uint32_t before = obeyed;
  order = wanted;
  observer_ring();
  await(before);
  return obeyed != before && !finished;
}

static bool command(uint32_t ending) {
  uint64_t mask = block_signals();
  observer_come_back();
  bool done = take_command(ending == END_EXIT || ending == END_QUICK_EXIT) && give(ending);
  restore_signals(mask);
  return done;
}

static bool is_young(void) { return clock_now() < schedule.started + TOO_BRIEF; }

static bool is_brief(void) {
  const struct thread *t = self;
  for (int stream = 0; t && stream < MAX_STREAMS; stream++)
    if (t->tables[stream]) return false;
  return t && !t->journal && (!t->ring.written || t->last_cpu < TOO_BRIEF) && is_young();
}

void observer_pause(enum ending ending) {
  if (order != ORDER_STAY_DORMANT && !(is_brief() && reorder(ORDER_DORMANT, ORDER_STAY_DORMANT))) command(ending);
}

void observer_resume(void) {
  if (reorder(ORDER_STAY_DORMANT, ORDER_DORMANT)) return observer_ring();
  uint64_t mask = block_signals();
  if (commander == SYS(SYS_gettid) && order == END_EXEC) give(ORDER_RUN), commander = 0;
  restore_signals(mask);
}

static bool stop(uint32_t how) {
  if (!command(how)) return false;
  for (nanos end = clock_now() + PATIENCE; SYS(SYS_tgkill, settings.pid, last_tid, 0) == 0 && clock_now() < end;)
    sleep_briefly();
  return !tid;
}

bool observer_stop(void) { return stop(END_SUSPENDED); }

void observer_finish(void) {
  stop(END_WINDOW);
  finished = true;
  timers_retire();
}

bool observer_step_aside(void) {
  uint64_t mask = block_signals();
  bool done = aside ||
              (order != ORDER_STAY_DORMANT && (!schedule.begun || output_can_reopen()) && stop(ORDER_STEP_ASIDE));
  ticks_aside = 0, aside = done;
  restore_signals(mask);
  return done;
}

void observer_come_back(void) {
  if (aside && agent_active() && atomic_exchange(&aside, false)) start(schedule.begun ? ORDER_RUN : order);
}

// The first tick may come at any moment, but the second only after a whole one on a CPU.
void observer_tick(void) {
  if (aside && ++ticks_aside > 1 && order != ORDER_STAY_DORMANT && (schedule.begun || !is_young()))
    observer_come_back();
}
