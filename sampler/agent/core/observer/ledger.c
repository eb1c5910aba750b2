// Clocks say how much time a thread spent on and off the CPU; samples and observations say only
// where. CPU time goes to the next sample's stack, and so does time spent waiting for a CPU. The
// rest is time blocked, and goes to the stack that the kernel shows while the thread sleeps.
#include "core/observer/ledger.h"

#include <fcntl.h>

#include "base/bare.h"
#include "base/proc.h"
#include "core/feature.h"
#include "core/journal.h"
#include "core/output/output.h"
#include "core/pause.h"
#include "core/threads.h"

// A thread that stays blocked is looked at after a quarter of the time so far, up to this limit.
#define LONGEST_LOOK (200 * MILLISECOND)

// Waits for a CPU that average less than this are the cost of waking up, not of sharing a core.
#define CONTENDED (200 * MICROSECOND)

static uint32_t next_id;

void ledgers_reset(void) { next_id = 0; }

static void read_queue_time(struct thread *t) {
  struct ledger *l = &t->ledger;
  char text[80];
  const char *p = text;
  if (proc_read_task(t->tid, "/schedstat", &l->schedstat_fd, text, sizeof text)) return;
  uint64_t fields[3] = {0, 0, 0};
  for (size_t i = 0; i < COUNT(fields) && *p; i++, p += *p != 0) fields[i] = text_number(&p);
  nanos delay = (nanos)(fields[1] - l->run_delay), slices = (nanos)(fields[2] - l->slices);
  *(delay > slices * CONTENDED ? &l->queued : &l->waking) += delay;
  l->queued = MAX(l->queued, 0);
  l->run_delay = fields[1], l->slices = fields[2];
}

static void charge_switches(struct ledger *l, const uint64_t *switches) {
  node places[] = {l->blocked ? l->blocked : tree_child(0, marker_frame(MARK_NOT_OBSERVED)), l->running};
  for (size_t i = 0; i < COUNT(places); i++)
    if (switches[i] > l->switches[i])
      entries_event(&l->entries, places[i], settings.switch_metric, switches[i] - l->switches[i]),
          l->switches[i] = switches[i];
}

static void read_switches(const struct thread *t, uint64_t *switches) {
  static char text[8192] BULK;
  switches[0] = switches[1] = 0;
  proc_read_task(t->tid, "/status", NULL, text, sizeof text);
  proc_field(text, "voluntary_ctxt_switches", &switches[0]),
      proc_field(text, "nonvoluntary_ctxt_switches", &switches[1]);
}

static node paused_node(void) { return tree_child(0, marker_frame(MARK_PAUSED)); }

static void open_ledger(struct thread *t) {
  struct ledger *l = &t->ledger;
  zero_bytes(l, offsetof(struct ledger, path));
  l->open = true;
  l->wall = t->start_wall, l->cpu = t->start_cpu, l->seen_cpu = -1;
  if (l->wall < settings.begin) { // it is older than the window
    l->wall = clock_now(), l->cpu = t->state == THREAD_ENDED ? t->end_cpu : clock_read(clock_of_thread(t->tid));
    if (settings.switch_metric >= 0) read_switches(t, l->switches);
  }
  entries_reset(&l->entries, next_id++);
  unsigned module = t->routine ? module_find(t->routine) : 0;
  // A thread too brief for any sample was at least inside its start routine.
  if (module) l->running = tree_child(0, make_frame(module, t->routine - modules[module]->bias, false));
  l->running = pause_active() ? paused_node() : tree_child(l->running, marker_frame(MARK_NOT_SAMPLED));
  output_begin(RECORD_THREAD);
  output_number(l->entries.thread), output_number((uint64_t)t->tid), output_number((uint64_t)l->wall);
  output_number(!t->routine);
  output_end();
  FEATURES_CALL(ledger_open, t);
}

// charge_blocked accounts for the thread's next stretch of time, for which it was blocked.
static void charge_blocked(struct ledger *l, node at, nanos time, unsigned observations) {
  bool paused_first;
  nanos paused = pause_within(l->wall, l->wall + time, &paused_first);
  if (paused && paused_first) entries_blocked(&l->entries, paused_node(), paused, 0);
  if (time > paused || !paused_first) entries_blocked(&l->entries, at, time - paused, observations);
  if (paused && !paused_first) entries_blocked(&l->entries, paused_node(), paused, 0);
  l->wall += time;
}

// charge_unseen accounts for time blocked that no observation fell into. A little of it is like
// the blocks that were observed; more than the observer could miss by chance is not.
static void charge_unseen(struct ledger *l, nanos time) {
  if (time <= 0) return;
  l->unobserved += time;
  bool alike = l->blocked && (l->observed || (time < 2 * settings.period && l->unobserved < 16 * settings.period));
  charge_blocked(l, alike ? l->blocked : tree_child(0, marker_frame(MARK_NOT_OBSERVED)), time, 0);
}

// advance accounts for all time up to the given clocks, at which the thread was running in `at`.
static void advance(struct ledger *l, node at, nanos wall, nanos cpu, bool slept, enum running kind) {
  nanos busy = MAX(cpu - l->cpu, 0), off = MAX(wall - l->wall - busy, 0);
  nanos queued = slept ? MIN(off, MAX(l->queued, 0)) : off;
  l->queued -= queued;
  charge_unseen(l, off - queued);
  entries_running(&l->entries, at, MAX(wall - l->wall, 0), busy, kind);
  l->wall = MAX(wall, l->wall), l->cpu += busy;
  l->running = at, l->observed = false;
}

static bool drain(struct thread *t) {
  struct ledger *l = &t->ledger;
  struct ring *ring = &t->ring;
  bool slept = false;
  uint64_t at = atomic_load_explicit(&ring->read, memory_order_relaxed),
           end = atomic_load_explicit(&ring->written, memory_order_acquire);
  while (at < end) {
    union sample_header header = {.word = *ring_word(ring, at++)};
    nanos wall = (nanos)*ring_word(ring, at++), cpu = (nanos)*ring_word(ring, at++);
    unsigned depth = header.kept;
    for (; depth < header.kept + header.added; depth++)
      l->path[depth] = tree_child(depth ? l->path[depth - 1] : 0, *ring_word(ring, at++));
    if (header.event) {
      entries_event(&l->entries, depth ? l->path[depth - 1] : 0, header.event - 1, (uint64_t)wall);
      continue;
    }
    if (cpu >= TOO_BRIEF) output_keep(); // the clock runs on through exec
    if (header.loss != LOSS_NONE) count_loss(header.loss);
    if (header.slept && !slept) read_queue_time(t);
    slept |= header.slept;
    advance(l, depth ? l->path[depth - 1] : 0, wall, cpu, header.slept, header.in_kernel ? SAMPLED_IN_KERNEL : SAMPLED);
  }
  atomic_store_explicit(&ring->read, at, memory_order_release);
  return slept;
}

// Whoever reads from a pipe waits for another process, not for a device.
static bool is_pipe(uint64_t fd) {
  char buffer[48], target[8] = {0};
  struct line path = LINE(buffer);
  line_add(&path, "/proc/self/fd/"), line_add_number(&path, (uint32_t)fd);
  return SYS(SYS_readlinkat, AT_FDCWD, buffer, target, sizeof target - 1) > 0 && text_after(target, "pipe:");
}

// locate returns where the thread is blocked, or 0 if it is not, or has run since its clock read cpu.
static node locate(struct thread *t, nanos cpu) {
  static struct rule_cache cache BULK;
  static _Alignas(WORD) uint8_t page[PAGE] BULK;
  static struct stack stack BULK;
  // "NUMBER ARGUMENTS... SP PC" in a system call, "-1 SP PC" in a page fault, or "running".
  char text[256];
  if (proc_read_task(t->tid, "/syscall", &t->ledger.syscall_fd, text, sizeof text) || text[0] == 'r') return 0;
  bool in_call = text[0] != '-';
  const char *p = text + !in_call;
  uint64_t number = text_number(&p);
  const char *arguments = p + (*p == ' ');
  uint64_t call = !in_call ? 0
                           : (number + 1) | (number == SYS_read && is_pipe(text_number(&arguments)) ? FROM_PIPE : 0);
  struct registers registers = {.known = 1u << REG_SP | 1u << REG_PC};
  while (*p == ' ') p++, registers.value[REG_SP] = registers.value[REG_PC], registers.value[REG_PC] = text_number(&p);
  if (!registers.value[REG_PC]) return 0;

  struct memory memory = {.page = NO_PAGE, .copy = page};
  stack_collect(&stack, t, &registers, &memory, &cache);
  if (clock_read(clock_of_thread(t->tid)) != cpu) return 0;
  if (stack.loss != LOSS_NONE) count_loss(stack.loss);
  return tree_child(tree_leaf(stack.frames, stack.depth), make_frame(MODULE_SYSCALL, call, false));
}

// look charges the time off the CPU so far to where the thread is blocked, if it is.
static bool look(struct thread *t, nanos now, nanos cpu) {
  struct ledger *l = &t->ledger;
  nanos off = (now - l->wall) - (cpu - l->cpu);
  bool still = l->still_since && cpu == l->seen_cpu, in_region = thread_in_team(t);
  bool moved = !still || in_region != l->in_region;
  l->seen_cpu = cpu, l->in_region = in_region;
  if (!still) l->still_since = l->next_look = 0;
  if (moved) {
    node at = off > 20 * MICROSECOND ? locate(t, cpu) : 0;
    if (!at) return false;
    read_queue_time(t);
    l->queued = MIN(l->queued, off);
    l->blocked = at, l->still_since = now;
  }
  off = MAX(off - MAX(l->queued, 0), 0);
  charge_blocked(l, l->blocked, off, 1);
  l->observed = true, l->unobserved = 0;
  l->next_look = now + MIN((now - l->still_since) / 4, LONGEST_LOOK);
  return moved;
}

// settle accounts for the time since the last sample, which is best described by that sample.
static void settle(struct ledger *l, nanos wall, nanos cpu) {
  if (l->still_since && cpu == l->seen_cpu) { // keep the trace in order: it is blocked now
    nanos busy = cpu - l->cpu;
    advance(l, l->running, l->wall + busy, cpu, false, NOT_SAMPLED);
    l->observed = true;
    charge_unseen(l, wall - l->wall);
  } else {
    advance(l, l->running, wall, cpu, true, NOT_SAMPLED);
  }
}

bool ledger_update(struct thread *t, nanos now, enum update update, bool *eventful) {
  bool settling = update != ROUTINE;
  struct ledger *l = &t->ledger;
  if (now < settings.begin || (!l->open && t->start_wall < settings.begin)) FEATURES_CALL(ledger_skip, t);
  if (now < settings.begin) return clock_read(clock_of_thread(t->tid)) >= 0;
  if (!l->open) open_ledger(t), now = clock_now();
  journal_drain(t);
  FEATURES_CALL(ledger_update, t, settling);
  bool sampled = t->ring.written != t->ring.read;
  if (sampled && !settling) {
    // A thread that was sampled a moment ago and has not been sleeping needs no closer look.
    bool slept = drain(t);
    *eventful |= slept;
    l->still_since = l->next_look = 0;
    if (!slept && now - l->wall < settings.period && !l->blocked && settings.switch_metric < 0) return true;
  } else if (now < l->next_look && !settling && l->in_region == thread_in_team(t)) {
    return true;
  }
  nanos cpu = clock_read(clock_of_thread(t->tid));
  now = clock_now();
  if (cpu < 0) return false;
  if (t->state != THREAD_LIVE) return true; // it has just ended, at an earlier time than `now`
  *eventful |= drain(t);
  if (l->wall > now) return true;
  bool ran = cpu != l->seen_cpu;
  if (update != SETTLE_UNSEEN) *eventful |= look(t, now, cpu);
  if (ran && settings.switch_metric >= 0) {
    uint64_t switches[2];
    read_switches(t, switches), charge_switches(l, switches);
  }
  if (settling) read_queue_time(t), settle(l, now, cpu); // time without a CPU since the last sample is no block
  return true;
}

static void write_placement(struct thread *t, bool alive) {
  struct ledger *l = &t->ledger;
  uint8_t mask[AFFINITY_BYTES] = {0};
  long size = alive ? MAX(SYS(SYS_sched_getaffinity, t->tid, sizeof mask, mask), 0) : 0;
  while (size && !mask[size - 1]) size--;
  uint32_t sum = size ? crc32c(0, mask, (size_t)size) : l->affinity_sum;
  if (sum == l->affinity_sum && l->in_team == t->in_team) return;
  l->affinity_sum = sum, l->in_team = t->in_team;
  output_begin(RECORD_PLACEMENT);
  output_number(l->entries.thread), output_number(l->in_team), output_bytes(mask, (size_t)size);
  output_end();
}

// The kernel's figure and the wrappers' cover the same wake-ups, each in part.
static void write_waking(struct thread *t) {
  struct ledger *l = &t->ledger;
  if (l->waking < MILLISECOND && t->wake_delay < MILLISECOND) return;
  nanos timed = atomic_exchange(&t->wake_delay, 0);
  l->waking = MAX(l->waking, timed);
  output_begin(RECORD_WAKING);
  output_number(l->entries.thread), output_number((uint64_t)(l->waking / MICROSECOND));
  output_end();
  l->waking = 0;
}

void ledger_write(struct thread *t, bool settling) {
  struct ledger *l = &t->ledger;
  if (!l->open) return;
  if (!l->next_look || !l->affinity_sum || l->in_team != t->in_team) write_placement(t, true);
  write_waking(t);
  entries_write(&l->entries);
  FEATURES_CALL(ledger_write, t, settling);
}

void ledger_close(struct thread *t) {
  struct ledger *l = &t->ledger;
  if (!l->open && (t->state == THREAD_ENDED ? t->end_wall : 0) < settings.begin) return;
  if (!l->open) open_ledger(t);
  drain(t);
  journal_drain(t);
  if (t->state == THREAD_ENDED) settle(l, t->end_wall, t->end_cpu);
  if (t->state == THREAD_ENDED && settings.switch_metric >= 0) charge_switches(l, t->end_switches);
  FEATURES_CALL(ledger_close, t);
  write_placement(t, false);
  write_waking(t);
  entries_write(&l->entries);
  output_begin(RECORD_THREAD_END);
  output_number(l->entries.thread);
  output_end();
  if (l->syscall_fd) SYS(SYS_close, l->syscall_fd - 1);
  if (l->schedstat_fd) SYS(SYS_close, l->schedstat_fd - 1);
  ledger_forget_descriptors(l);
  l->open = false;
}
