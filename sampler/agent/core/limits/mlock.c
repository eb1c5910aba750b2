#include "core/limits/mlock.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "base/arena.h"
#include "base/proc.h"
#include "base/text.h"
#include "core/scratch.h"
#include "wrap/wrap.h"

static bool fits_alone(void) {
  char text[128];
  const char *pages = text;
  return !proc_read("/proc/self/statm", text, sizeof text) &&
         text_number(&pages) * PAGE - arena_size() <= resource_limit(RLIMIT_MEMLOCK);
}

// Like mlockall, it passes over what cannot be locked or read.
static bool lock_mapping(const struct mapping *m, void *flags) {
  for (uintptr_t start = m->start; start < m->end;) {
    uintptr_t edge = m->end;
    if (!arena_holds(start, &edge))
      SYS(SYS_mlock2, start, edge - start, *(int *)flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
    start = edge;
  }
  return true;
}

static void lock_mappings(struct scratch *unused, void *flags) {
  (void)unused;
  proc_mappings(lock_mapping, flags);
}

long mlock_all(int flags) {
  long result = SYS(SYS_mlockall, flags);
  if (result == -ENOMEM && fits_alone()) {
    result = flags & MCL_FUTURE ? SYS(SYS_mlockall, flags & ~MCL_CURRENT) : 0;
    arena_unlock();
    if (!result && !scratch_call(lock_mappings, &flags)) lock_mappings(NULL, &flags);
  }
  if (!result) arena_unlock();
  return result;
}

// The original comes first, since a sanitizer's does nothing.
WRAPPER(int, mlockall, (int flags)) {
  int error = errno, result = REAL(mlockall)(flags);
  if (result && errno == ENOMEM) {
    errno = error;
    return (int)with_errno(mlock_all(flags));
  }
  if (!result) arena_unlock();
  return result;
}
