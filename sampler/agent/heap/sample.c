// Each byte is sampled with the same small chance, so the distances between samples are exponential,
// and a block is sampled with the chance p = 1 - exp(-size / period). It then weighs size / p.
//
// Unless the user has fixed it, the period follows the program. Every sample lengthens it a little
// and time shortens it, so a program that allocates little or slowly is recorded exactly.
#include "heap/sample.h"

#ifdef HPCIMB_HEAP
#include "base/clock.h"
#include "base/sync.h"
#include "core/feature.h"
#include "core/scratch.h"
#include "core/threads.h"
#include "heap/heap.h"
#include "wrap/wrap.h"

enum {
  LONGEST_PERIOD = 512 << 10, // a sample costs less than touching so many bytes does
  SHORTEST_PERIOD = 64,       // below it every block is recorded
  GROWTH = 1024,              // the period stays under this part of the bytes so far, so their standard error is 2%
  MOST_PERIODS = 4,           // that one block counts for, so that a few big ones do not hide the small ones
  SAMPLES_A_SECOND = 500,     // at which the period stays as it is
  MANY_BLOCKS = 1 << 15,      // with more live samples it does not shrink
};
#define LN2 0.6931471805599453

struct request {
  struct registers registers;
  struct block block;
};

THREAD_LOCAL struct heap_thread heap_thread;
enum heap_refusal heap_refusal;
bool heap_own_operators;

static long owner; // the process whose table this is: not the child of vfork or of a raw clone
static uint64_t fixed_period;
static _Atomic uint64_t period;
static double drifting; // the period, before it is rounded; guarded by the table's lock
static nanos drifted;
static uint64_t samples;

static void open_table(void) {
  bool opened = modules_start() && table_open(fixed_period == 1);
  heap.large = MAX(fixed_period, (uint64_t)LONGEST_PERIOD);
  period = fixed_period ? fixed_period : 1;
  drifting = 0;
  samples = 0;
  owner = SYS(SYS_getpid);
  heap_thread.period = 0;
  heap_thread.countdown = 0;
  if (!opened) heap_refusal = HEAP_NO_ROOM;
  heap.state = opened ? HEAP_ON : HEAP_OFF;
}

// Every sanitizer that has an allocator has this; tcmalloc and jemalloc do not.
extern void __sanitizer_get_allocated_size(void) __attribute__((weak, visibility("default")));

bool heap_prepare(void) {
  extern char **environ;
  static atomic_flag begun = ATOMIC_FLAG_INIT;
  if (!agent_relocated()) return false;
  int error = errno;
  if (environ && !atomic_flag_test_and_set(&begun)) {
    if (__sanitizer_get_allocated_size) heap_refusal = HEAP_SANITIZER;
    else if (!in_agent(libc_function("malloc", FIRST_OF_ALL))) heap_refusal = HEAP_OWN_MALLOC;
    struct dynamic program = dynamic_read(_r_debug.r_map->l_addr, _r_debug.r_map->l_ld);
    heap_own_operators = dynamic_function(&program, "_Znwm") || dynamic_function(&program, "_ZdlPv");
    fixed_period = (uint64_t)settings_number("heap", 0);
    if (!settings_option("heap") || heap_refusal) {
      heap.state = HEAP_OFF;
    } else {
      modules_pin(); // dlopen allocates before it loads, so it would have come here
      open_table();
    }
  }
  errno = error;
  return heap.state == HEAP_ON;
}

// What the agent's start allocates stays out of the table.
static void heap_ignore_thread(void) {
  heap_thread.ignoring = true;
  heap_on();
}
static void heap_stop(void) { heap.state = HEAP_OFF; }

static void heap_start(void) {
  if (heap_on() && owner != settings.pid && settings.pid) open_table(); // what a child inherits stays its parent's
  if (!settings.pid) heap_stop();
  heap_thread.ignoring = false;
}

// Destructors are run by a handler of exit's, and one that is added meanwhile comes next.
static bool heap_put_off(void (*finish)(void *)) {
  extern int __cxa_atexit(void (*)(void *), void *, void *);
  return heap.state == HEAP_ON && agent_active() && !__cxa_atexit(finish, NULL, NULL);
}

FEATURE(heap, .before_start = heap_ignore_thread, .after_start = heap_start, .stop = heap_stop,
        .put_off_exit = heap_put_off, .wants_write = heap_has_grown, .flush = heap_write);

// chance returns 1 - exp(-x), for x from 0 to 32.
static double chance(double x) {
  int halvings = 0;
  for (; x > 1.0 / 64; x /= 2) halvings++;
  double p = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
  while (halvings--) p *= 2 - p;
  return p;
}

// exponential returns -ln u for a uniform u, by the series of artanh on u's mantissa.
static double exponential(struct heap_thread *t) {
  uint64_t bits = t->random += GOLDEN_RATIO;
  for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93;
  bits = (bits ^ bits >> 32) | 1;
  int zeros = __builtin_clzll(bits);
  double mantissa = (double)(int64_t)(bits << zeros >> 11) / 0x1p53, z = (1 - mantissa) / (1 + mantissa), sum = 0;
  for (int n = 11; n > 0; n -= 2) sum = sum * z * z + 1.0 / n;
  return zeros * LN2 + 2 * z * sum;
}

static void draw(struct heap_thread *t) {
  t->period = period;
  t->countdown = t->period == 1 ? 0 : (int64_t)(exponential(t) * (double)t->period);
}

// weigh returns the weight of a block, or 0 if it is not sampled after all.
static __attribute__((noinline)) uint64_t weigh(struct heap_thread *t, uint64_t size) {
  if (size >= heap.large) return size;
  if (!t->period) {
    t->random = (uint64_t)clock_now() * 0xd6e8feb86659fd93 ^ (uintptr_t)t;
    draw(t);
    t->countdown -= (int64_t)size;
    if (t->countdown >= 0) return 0;
  }
  bool certain = t->period == 1 || size >= 32 * t->period;
  uint64_t weight = certain ? size : (uint64_t)((double)size / chance((double)size / (double)t->period) + 0.5);
  draw(t);
  return MAX(weight, size);
}

static void drift(uint64_t weight, nanos now) {
  double rest = heap_table.blocks < MANY_BLOCKS ? (double)MAX(now - drifted, 0) / (double)SECOND * SAMPLES_A_SECOND : 0;
  double bytes = MIN((double)weight, MAX(MOST_PERIODS * drifting, (double)SHORTEST_PERIOD));
  drifting = MIN((drifting * GROWTH + bytes) / (GROWTH + rest), (double)LONGEST_PERIOD);
  drifted = now;
  samples++;
  period = samples < GROWTH || drifting < SHORTEST_PERIOD ? 1 : (uint64_t)drifting;
}

static void record(struct scratch *scratch, void *request) {
  static struct thread unknown;
  struct request *r = request;
  const struct thread *t = self ? self : &unknown;
  struct memory memory = {.page = NO_PAGE};
  stack_collect(&scratch->stack, t, &r->registers, &memory, &scratch->cache);
  uint64_t hash = stack_hash(&scratch->stack);
  nanos now = clock_now();
  table_lock();
  r->block.site = table_site(&scratch->stack, hash, t->tid);
  table_add(&r->block, now);
  if (!fixed_period && r->block.size < heap.large) drift(r->block.weight, now);
  heap_table.longest_period = MAX(heap_table.longest_period, period);
  table_unlock();
}

static void record_on_scratch(struct request *r) {
  struct scratch *scratch = scratch_borrow();
  if (scratch) {
    scratch_run(scratch, record, r);
  } else {
    table_lock();
    heap_table.lost++;
    table_unlock();
  }
}

// With signals blocked, no handler can allocate, fork, exit or jump away while a lock is held.
void heap_sample(void *address, size_t size) {
  struct request r;
  if (heap_thread.ignoring) {
    heap_thread.countdown = 0;
    heap_thread.period = 0;
    return;
  }
  uint64_t mask = block_signals();
  uint32_t arithmetic = float_state_exchange(USUAL_FLOAT_STATE);
  r.block.address = (uintptr_t)address;
  r.block.size = size;
  r.block.weight = weigh(&heap_thread, size);
  if (r.block.weight && owner == SYS(SYS_getpid)) {
    registers_here(&r.registers);
    record_on_scratch(&r);
  }
  float_state_exchange(arithmetic);
  restore_signals(mask);
}

bool heap_remove(void *address, struct block *removed) {
  struct block unwanted;
  if (heap.state != HEAP_ON || table_lacks((uintptr_t)address)) return false;
  uint64_t mask = block_signals();
  bool found = owner == SYS(SYS_getpid);
  if (found) {
    table_lock();
    found = table_remove((uintptr_t)address, removed ? removed : &unwanted);
    table_unlock();
  }
  restore_signals(mask);
  return found;
}

void heap_restore(const struct block *removed) {
  uint64_t mask = block_signals();
  table_lock();
  table_restore(removed, clock_now());
  table_unlock();
  restore_signals(mask);
}
#endif
