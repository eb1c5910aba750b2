#include "core/observer/flush_request.h"

#include <signal.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/sync.h"
#include "wrap/wrap.h"

#define FLUSH_TIMEOUT (500 * MILLISECOND) // how long a signal is put off, should the child be stopped

enum { MAILBOXES = 4096 }; // of two children whose ids differ by a multiple, the older is not asked

struct mailbox {
  _Atomic uint32_t pid, observer, wakeups, requested;
};

static _Atomic(struct mailbox *) mailboxes; // shared with all descendants that do not exec

void flush_requests_prepare(void) {
  if (mailboxes) return;
  struct mailbox *none = NULL;
  long at = SYS(SYS_mmap, 0, MAILBOXES * sizeof *none, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (at > 0 && !atomic_compare_exchange_strong(&mailboxes, &none, (struct mailbox *)at))
    SYS(SYS_munmap, at, MAILBOXES * sizeof *none);
}

static struct mailbox unshared, *own = &unshared;

_Atomic uint32_t *flush_requests_futex(void) {
  own = settings.forked && mailboxes ? &mailboxes[settings.pid % MAILBOXES] : &unshared;
  return &own->wakeups;
}

void flush_requests_accept(void) {
  own->requested = 0;
  own->observer = (uint32_t)SYS(SYS_gettid);
  own->pid = (uint32_t)settings.pid;
}

bool flush_requested(void) { return own->requested == settings.pid; }

void flush_request_done(void) {
  own->requested = 0;
  futex_wake(&own->requested);
}

static void request_flush(struct mailbox *child, uint32_t pid) {
  if (child->pid != pid) return;
  child->requested = pid;
  child->wakeups++;
  futex_wake(&child->wakeups);
  nanos end = clock_now() + FLUSH_TIMEOUT;
  while (child->requested == pid && !SYS(SYS_tgkill, pid, child->observer, 0) && clock_now() < end)
    futex_wait(&child->requested, pid, 5 * MILLISECOND);
}

void flush_request_own(void) { request_flush(own, (uint32_t)settings.pid); }

WRAPPER(int, kill, (pid_t pid, int number)) {
  if (number == SIGTERM && mailboxes && pid > 0 && pid != settings.pid)
    request_flush(&mailboxes[pid % MAILBOXES], (uint32_t)pid);
  return REAL(kill)(pid, number);
}
