#include "threads.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "bare.h"
#include "journal.h"
#include "observer.h"
#include "signals.h"
#include "values.h"
#include "wrap.h"

// After so many threads have ended, the observer is woken to free their records.
enum { ENDINGS_PER_WAKE = 16 };

THREAD_LOCAL struct thread *self;
_Atomic(struct thread *) threads[MAX_THREADS];
_Atomic unsigned thread_count;
_Atomic int last_exit_status;

// Its destructor runs however a thread ends: by returning, by pthread_exit or by cancellation.
static pthread_key_t ending;

bool thread_owns_region(uintptr_t address) {
  for (unsigned i = 0, count = thread_count; i < count; i++) {
    struct thread *t = threads[i];
    if (t && address - (uintptr_t)t->regions < sizeof t->regions) return (address - (uintptr_t)t->regions) % sizeof *t->regions == 0;
  }
  return false;
}

// A raw clone, and a child of vfork, shares its maker's variables.
static bool owns_record(void) { return self && self->tid == SYS(SYS_gettid); }

void thread_aside(void (*function)(void *, void *), void *a, void *b) {
  uint64_t mask = block_signals();
  if (owns_record()) call_on_stack(a, b, function, self->handler_stack + sizeof self->handler_stack);
  else function(a, b);
  restore_signals(mask);
}

static void find_module(void *pc, void *number) { *(unsigned *)number = module_find((uintptr_t)pc); }

unsigned thread_module(uintptr_t pc) {
  unsigned number;
  thread_aside(find_module, (void *)pc, &number);
  return number;
}

static struct thread *claim(void) {
  unsigned count = thread_count;
  for (unsigned i = 0; i < count; i++) {
    struct thread *t = threads[i];
    int expected = THREAD_FREE;
    if (t && t->state == THREAD_FREE && atomic_compare_exchange_strong(&t->state, &expected, THREAD_STARTING)) return t;
  }
  struct thread *t = count < MAX_THREADS ? map_memory(sizeof *t) : NULL;
  if (!t) return NULL;
  SYS(SYS_mprotect, t->signal_guard, PAGE, PROT_NONE);
  t->state = THREAD_STARTING;
  t->timer = -1;
  while (!atomic_compare_exchange_weak(&thread_count, &count, count + 1))
    if (count == MAX_THREADS) return SYS(SYS_munmap, t, sizeof *t), NULL;
  threads[count] = t;
  return t;
}

static void go_live(struct thread *t) {
  t->tid = SYS(SYS_gettid);
  t->last_wall = t->start_wall = clock_now();
  t->last_cpu = t->start_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
  t->last_sleeps = 0;
  t->stacks[t->previous].depth = 0;
  t->ring.read = t->ring.written = 0;
  journal_forget(t);
  loops_forget(t);
  values_forget(t);
  t->state = THREAD_LIVE;
  timer_start(t);
  sources_await(t);
}

static void begin(struct thread *t, uintptr_t origin) {
  t->origin = origin;
  t->link = 0, t->last_region = NULL, t->in_team = false, t->open_regions = 0;
  named_forget(t, false);
  self = t;
  pthread_setspecific(ending, t);
  altstack_install(t);
  go_live(t);
}

static void end(void *record) {
  static _Atomic unsigned endings;
  struct thread *t = record;
  if (t != self || !agent_active()) return;
  timer_stop(t);
  self = NULL;
  altstack_remove(t);
  t->end_wall = clock_now();
  t->end_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
  if (settings.switch_metric >= 0) {
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    t->end_switches[0] = (uint64_t)usage.ru_nvcsw, t->end_switches[1] = (uint64_t)usage.ru_nivcsw;
  }
  unsigned processor;
  t->counters.end_processor = settings.counter_interval && !SYS(SYS_getcpu, &processor, 0, 0) ? processor + 1 : 0;
  t->state = THREAD_ENDED;
  if (++endings % ENDINGS_PER_WAKE == 0) observer_wake();
}

void thread_leave(int status) {
  if (!owns_record()) return;
  last_exit_status = status;
  end(self);
  observer_ring();
}

bool threads_start(void) {
  struct thread *t = claim();
  if (!t || pthread_key_create(&ending, end)) return false;
  begin(t, 0);
  return true;
}

void threads_restart(void) {
  journal_restart();
  for (unsigned i = 0; i < thread_count; i++) {
    struct thread *t = threads[i];
    if (!t) continue;
    t->timer = -1;
    t->ledger.open = false;
    sources_forget(t);
    if (t != self) t->state = THREAD_FREE;
  }
  struct thread *t = self ? self : claim(); // one of libc's own threads can fork too
  if (!t) return;
  t->routine = 0;
  t->last_region = NULL, t->in_team = false;
  if (self) named_forget(t, true), go_live(t);
  else begin(t, 0);
}

static void *run_thread(void *record) {
  struct thread *t = record;
  volatile char origin = 0;
  begin(t, (uintptr_t)&origin);
  void *result = t->returns_int ? (void *)(intptr_t)((int (*)(void *))t->routine)(t->argument)
                                : ((void *(*)(void *))t->routine)(t->argument);
  (void)origin; // the frame must outlast the call
  return result;
}

// prepare returns the record for a thread about to be made, or NULL if it will not be measured.
static struct thread *prepare(uintptr_t routine, void *argument, bool returns_int) {
  agent_start();
  if (!agent_active()) return NULL;
  struct thread *t = claim();
  if (t) t->routine = routine, t->argument = argument, t->returns_int = returns_int;
  else count_loss(LOSS_THREAD);
  return t;
}

static int created(struct thread *t, int error) {
  if (error) t->state = THREAD_FREE;
  signals_after_thread();
  return error;
}

WRAPPER(int, pthread_create, (pthread_t * id, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)) {
  struct thread *t = prepare((uintptr_t)routine, argument, false);
  if (!t) return REAL(pthread_create)(id, attributes, routine, argument);
  return created(t, REAL(pthread_create)(id, attributes, run_thread, t));
}

static int run_c11_thread(void *record) { return (int)(intptr_t)run_thread(record); }

WRAPPER(int, thrd_create, (void *id, int (*routine)(void *), void *argument)) {
  struct thread *t = prepare((uintptr_t)routine, argument, true);
  if (!t) return REAL(thrd_create)(id, routine, argument);
  return created(t, REAL(thrd_create)(id, run_c11_thread, t));
}
