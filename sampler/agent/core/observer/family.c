#include "core/observer/family.h"

#include <signal.h>
#include <sys/mman.h>

#include "base/bare.h"
#include "wrap/wrap.h"

#define FAREWELL (500 * MILLISECOND) // how long a signal is put off, should the child be stopped

enum { MEMBERS = 4096 }; // of two children whose ids differ by a multiple, the older is not asked

struct member {
  _Atomic uint32_t pid, observer, bell, asked;
};

static _Atomic(struct member *) members; // shared with all descendants that do not exec

void family_prepare(void) {
  if (members) return;
  struct member *none = NULL;
  long at = SYS(SYS_mmap, 0, MEMBERS * sizeof *none, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (at > 0 && !atomic_compare_exchange_strong(&members, &none, (struct member *)at))
    SYS(SYS_munmap, at, MEMBERS * sizeof *none);
}

static struct member alone, *me = &alone;

_Atomic uint32_t *family_bell(void) {
  me = settings.forked && members ? &members[settings.pid % MEMBERS] : &alone;
  return &me->bell;
}

void family_enrol(void) {
  me->asked = 0;
  me->observer = (uint32_t)SYS(SYS_gettid);
  me->pid = (uint32_t)settings.pid;
}

bool family_asked(void) { return me->asked == settings.pid; }

void family_answer(void) {
  me->asked = 0;
  futex_wake(&me->asked);
}

static void ask(struct member *child, uint32_t pid) {
  if (child->pid != pid) return;
  child->asked = pid;
  child->bell++;
  futex_wake(&child->bell);
  for (nanos end = clock_now() + FAREWELL;
       child->asked == pid && !SYS(SYS_tgkill, pid, child->observer, 0) && clock_now() < end;)
    futex_wait(&child->asked, pid, 5 * MILLISECOND);
}

WRAPPER(int, kill, (pid_t pid, int number)) {
  if (number == SIGTERM && members && pid > 0 && pid != settings.pid) ask(&members[pid % MEMBERS], (uint32_t)pid);
  return REAL(kill)(pid, number);
}
