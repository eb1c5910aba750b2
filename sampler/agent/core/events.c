// Only what happens in user code is counted. An event in the kernel would make a signal pending
// there, and cut short whichever call was about to block.
#include "core/events.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

#include "base/proc.h"
#include "base/sync.h"
#include "core/observer/observer.h"
#include "core/signals/signals.h"

// The signals are queued, and a full queue makes the kernel send SIGIO, which kills. So a source
// may be only this far ahead of the handler; then the kernel stops it until the observer's next visit.
enum { CREDIT = 4096, LEAST_QUEUE = 512 }; // with a limit below the second, timers alone can fill it

// The last descriptors below the limit are for the measurement file and for reading /proc.
enum { SPARE_DESCRIPTORS = 4 };

void sources_await(struct thread *t) {
  if (!settings.source_count || !observer_running()) return;
  observer_notify();
  futex_wait(&t->sources.ready, 0, 50 * MILLISECOND);
}

const struct source *sources_find(struct thread *t, int fd) {
  for (unsigned i = 0; i < settings.source_count; i++)
    if (t->sources.fds[i] == fd + 1) {
      t->sources.handled[i]++;
      return &settings.sources[i];
    }
  return NULL;
}

static int open_source(const struct source *source, long tid) {
  struct perf_event_attr attributes = {.size = PERF_ATTR_SIZE_VER0,
                                       .type = source->type,
                                       .config = source->config,
                                       .sample_period = source->period,
                                       .disabled = 1,
                                       .exclude_kernel = 1,
                                       .exclude_hv = 1};
  struct f_owner_ex owner = {F_OWNER_TID, (pid_t)tid};
  if (resource_limit(RLIMIT_SIGPENDING) < LEAST_QUEUE) return -1;
  long fd = SYS(SYS_perf_event_open, &attributes, tid, -1, -1, 0);
  if (fd < 0) return -1;
  bool room = (uint64_t)fd + SPARE_DESCRIPTORS < resource_limit(RLIMIT_NOFILE);
  if (room && !SYS(SYS_fcntl, fd, F_SETOWN_EX, &owner) && !SYS(SYS_fcntl, fd, F_SETSIG, RESERVED_SIGNAL) &&
      !SYS(SYS_fcntl, fd, F_SETFL, O_ASYNC))
    return (int)fd;
  SYS(SYS_close, fd);
  return -1;
}

void sources_refresh(struct thread *t) {
  struct sources *s = &t->sources;
  for (unsigned i = 0; i < settings.source_count; i++) {
    if (!s->ready) {
      s->granted[i] = s->handled[i];
      s->fds[i] = open_source(&settings.sources[i], t->tid) + 1;
      if (!s->fds[i]) count_loss(LOSS_EVENT_SOURCE);
    }
    uint32_t left = s->granted[i] - s->handled[i];
    if (!s->fds[i] || left > CREDIT - CREDIT / 8) continue;
    if (s->ready && !left) count_loss(LOSS_EVENT_BURST);
    s->granted[i] += CREDIT - left;
    SYS(SYS_ioctl, s->fds[i] - 1, PERF_EVENT_IOC_REFRESH, CREDIT - left);
  }
  if (settings.source_count && !atomic_exchange(&s->ready, 1)) futex_wake(&s->ready);
}

void sources_close(struct thread *t) {
  for (unsigned i = 0; i < settings.source_count; i++)
    if (t->sources.fds[i]) SYS(SYS_close, t->sources.fds[i] - 1);
  sources_forget(t);
}

void sources_forget(struct thread *t) {
  for (unsigned i = 0; i < settings.source_count; i++) t->sources.fds[i] = 0;
  t->sources.ready = 0;
}
