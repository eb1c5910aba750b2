#include "core/observer/round.h"

#include "base/bare.h"
#include "base/proc.h"
#include "core/feature.h"
#include "core/signals/signals.h"

struct round round_visit(bool settle, bool write, long waiter) {
  struct round round = {0, false};
  nanos now = clock_now();
  for (struct thread *t = first_thread; t; t = t->next) {
    int state = t->state;
    round.live += state == THREAD_STARTING;
    if (state == THREAD_LIVE && settle) sources_close(t); // no signal may be on its way into exec
    else if (state == THREAD_LIVE) sources_tend(t);
    if (state == THREAD_LIVE && ledger_update(t, now,
                                              !settle            ? ROUTINE
                                              : t->tid == waiter ? SETTLE_UNSEEN
                                                                 : SETTLE,
                                              &round.eventful)) {
      round.live++;
      if (write) ledger_write(t, settle);
    } else if (state == THREAD_LIVE || state == THREAD_ENDED) {
      sources_close(t);
      ledger_close(t);
      if (t->state != THREAD_ENDED) timer_stop(t), threads_alive--; // it left by a raw system call
      thread_release(t);
    }
  }
  FEATURES_CALL(after_round, settle);
  return round;
}

// The first thread keeps its clock after a raw exit, and so seems to be alive.
static bool bury_leader(const char *exit_code) {
  for (struct thread *t = first_thread; t; t = t->next) {
    if (t->state != THREAD_LIVE || t->tid != settings.pid) continue;
    timer_stop(t);
    t->end_wall = clock_now(), t->end_cpu = clock_read(clock_of_thread(t->tid));
    threads_alive--;
    t->state = THREAD_ENDED;
    last_exit_status = (int)(text_number(&exit_code) >> 8);
    return true;
  }
  return false;
}

// Threads that libc starts for itself, or that a raw clone does, have no timer. Count the most
// seen twice running: once may be a thread on its way in or out.
bool round_census(unsigned live) {
  static unsigned before, most;
  char stat[1024];
  if (proc_read("/proc/self/stat", stat, sizeof stat)) return false;
  bool leader_gone = *stat_field(stat, STAT_STATE) == 'Z';
  const char *count = stat_field(stat, STAT_THREADS);
  unsigned total = (unsigned)text_number(&count), known = live + threads_refused + 1 + leader_gone,
           now = total > known ? total - known : 0;
  for (; most < MIN(now, before); most++) count_loss(LOSS_THREAD);
  before = now;
  return leader_gone && bury_leader(stat_field(stat, STAT_EXIT_CODE));
}

void round_catch_up(void) {
  bool eventful = false;
  for (struct thread *t = first_thread; t; t = t->next)
    if (t->state == THREAD_LIVE) ledger_update(t, clock_now(), SETTLE_UNSEEN, &eventful);
}
