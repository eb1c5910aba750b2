#include "mpi/windows.h"

#include "mpi/recorder.h"

enum {
  FIRST_ALLOWANCE = 300000, // bytes: some 50,000 calls, which is the whole of many a short run
  GROWTH = 16000,           // bytes for each root of a second, which makes 780 kB in a quarter of an hour
  LEAST_WINDOW = 4000,      // bytes; a window that could have fewer is left out
  REPORT_SIZE = 512,        // bytes that a thread takes from the allowance at once
  PERIOD_SHARE = 16,        // the period is at most this part of the time so far, and more than half of that
  HISTORY = 64,             // windows whose starts are remembered, for threads that seldom call
};
#define SHORTEST_PERIOD ((nanos)1 << 30)
#define NOTICE (200 * MILLISECOND) // a few times the longest that the observer sleeps

// The state is the number of the present or next window times PHASES, plus its phase. No state equals STALE.
enum phase { STALE, NEAR, OPEN, FAR, PHASES };
_Atomic uint64_t windows_state = NEAR;

static _Atomic nanos starts[HISTORY];
static _Atomic nanos origin; // the first call that was measured
static _Atomic uint64_t spent;

void windows_restart(void) {
  windows_state = NEAR;
  starts[0] = origin = 0;
  spent = 0;
}

static uint64_t square_root(uint64_t square) {
  uint64_t root = 0;
  for (uint64_t bit = (uint64_t)1 << 31; bit; bit >>= 1)
    if ((root + bit) * (root + bit) <= square) root += bit;
  return root;
}

uint64_t windows_allowance(nanos time) {
  enum { ROOT_OF_A_SECOND = 1000 }; // in microseconds
  nanos passed = origin ? MAX(time - origin, 0) : 0;
  return FIRST_ALLOWANCE + GROWTH * square_root((uint64_t)(passed / MICROSECOND)) / ROOT_OF_A_SECOND;
}

static nanos next_start(nanos now) {
  nanos offset = clock_read(CLOCK_REALTIME) - clock_now(), start = now;
  do {
    nanos period = SHORTEST_PERIOD;
    while (2 * period <= (start - origin) / PERIOD_SHARE) period *= 2;
    start += period - ((start + offset) & (period - 1));
  } while (windows_allowance(start) < spent + LEAST_WINDOW && start < INT64_MAX / 4);
  return start;
}

static void change(uint64_t from, uint64_t to) { atomic_compare_exchange_strong(&windows_state, &from, to); }

void window_report(struct window *w, nanos now) {
  spent += w->unreported;
  uint64_t total = spent, state = windows_state;
  w->unreported = 0;
  if (state % PHASES != OPEN || total < FIRST_ALLOWANCE || total < windows_allowance(now)) return;
  uint64_t next = state / PHASES + 1;
  nanos start = next_start(now);
  starts[next % HISTORY] = start;
  change(state, next * PHASES + (start - now < NOTICE ? NEAR : FAR));
}

void windows_remind(void) {
  uint64_t state = windows_state;
  if (state % PHASES != FAR) return;
  _Atomic nanos *start = &starts[state / PHASES % HISTORY];
  nanos now = clock_now();
  if (*start - now >= NOTICE) return;
  *start = MAX((nanos)*start, now); // if this comes late, calls have been missed
  change(state, state - FAR + NEAR);
}

static uint64_t state_at(nanos now) {
  uint64_t state = windows_state;
  if (state % PHASES != NEAR || now < MAX((nanos)starts[state / PHASES % HISTORY], settings.begin)) return state;
  if (!origin) origin = now;
  change(state, state - NEAR + OPEN);
  return windows_state;
}

static void close_window(struct recorder *r, nanos to) {
  log_window_end(&r->log, to);
  r->window.open = false;
}

static void open_window(struct recorder *r, nanos from, nanos now, bool first) {
  r->window.unreported += LOG_WINDOW_BYTES;
  r->window.open = log_window(&r->log, MAX(from, settings.begin), first);
  r->no_core_before = 0;
  if (first && from >= settings.begin) cores_begin(&r->cores, r->thread);
  else cores_resume(&r->cores, now);
}

void window_follow(struct recorder *r, nanos now, bool essential) {
  struct window *w = &r->window;
  uint64_t pauses = pause_changes, state = state_at(now);
  uint64_t next = state / PHASES + (state % PHASES == OPEN);
  bool undisturbed = pauses == w->pauses, first = !w->called && undisturbed;
  w->measured = now >= settings.begin && pauses % 2 == 0;
  bool wanted = w->measured && (state % PHASES == OPEN || essential);

  if (w->open && !undisturbed) close_window(r, 0);
  // A window that has begun since the thread's last call has all its calls so far, even if it has ended again.
  if (!w->open && w->called && w->measured && undisturbed && next > w->awaited)
    open_window(r, MIN((nanos)starts[w->awaited % HISTORY], now), now, false);
  if (w->open && !wanted) close_window(r, now);
  if (!w->open && wanted) open_window(r, first ? r->thread->start_wall : now, now, first);

  bool settled = state % PHASES != NEAR && w->open == (w->measured && state % PHASES == OPEN);
  w->state = settled ? state : STALE;
  w->pauses = pauses;
  w->awaited = next;
  w->called = true;
}

HOT void window_record(struct recorder *r, const struct event *e) {
  struct window *w = &r->window;
  size_t size = log_call(&r->log, e, r->no_core_before, r->rooms.operations.memory);
  r->no_core_before = 0;
  w->unreported += size;
  if (w->unreported >= REPORT_SIZE) window_report(w, e->exit);
  if (size) return;
  close_window(r, e->entry);
  w->state = STALE;
}
