#include "core/observer/naps.h"

#include "base/clock.h"
#include "base/memory.h"

// Loops that poll ask for a millisecond or two at most, lest they be late. A longer sleep may stand for work.
#define LONGEST_NAP (3 * MILLISECOND)

// To wake, look and go to sleep again takes about half of this, even in an interpreter in a virtual machine.
#define WAKING_COST (50 * MICROSECOND)

// Fewer sleeps in a row are no loop, but a pause or a retry.
enum { LEAST_NAPS = 4 };

// time_at reads a timespec or a timeval, whose second word counts in `unit`. It returns INT64_MAX if there is none.
static nanos time_at(uintptr_t address, nanos unit) {
  uint64_t words[2];
  if (!address || memory_copy(words, address, sizeof words) != sizeof words) return INT64_MAX;
  bool sensible = words[0] < UINT32_MAX && words[1] < (uint64_t)(SECOND / unit);
  return sensible ? (nanos)words[0] * SECOND + (nanos)words[1] * unit : INT64_MAX;
}

// sleep_length returns how long a call means to sleep, or to sleep on; or INT64_MAX if it is no sleep. A call that
// watches no descriptors is one.
static nanos sleep_length(const struct blocked_call *call) {
  const uint64_t *a = call->arguments;
  switch (system_call_kind(call->number)) {
  case CALL_SLEEP: return time_at(a[0], 1);
  case CALL_CLOCK_SLEEP: return time_at(a[2], 1) - (a[1] & TIMER_ABSTIME ? MAX(clock_read((clockid_t)a[0]), 0) : 0);
  case CALL_POLL: return (uint32_t)a[1] || (int)a[2] < 0 ? INT64_MAX : (int)a[2] * MILLISECOND;
  case CALL_PPOLL: return (uint32_t)a[1] ? INT64_MAX : time_at(a[2], 1);
  case CALL_SELECT: return (uint32_t)a[0] ? INT64_MAX : time_at(a[4], MICROSECOND);
  case CALL_PSELECT: return (uint32_t)a[0] ? INT64_MAX : time_at(a[4], 1);
  default: return INT64_MAX;
  }
}

bool naps_explain(nanos time, uint64_t sleeps) { return sleeps >= LEAST_NAPS && time < (nanos)sleeps * LONGEST_NAP; }

bool naps_notice(struct naps *n, const struct blocked_call *call, node at, struct nap_reading now) {
  if (sleep_length(call) >= LONGEST_NAP) {
    n->since = 0;
    if (at == n->loop) n->loop = 0; // all sleeps of an interpreted program can have one stack
    return false;
  }
  uint64_t sleeps = now.slices - n->first.slices;
  if (at == n->since && sleeps < LEAST_NAPS) return at == n->loop;
  nanos cost = (now.cpu - n->first.cpu) / (nanos)MAX(sleeps, 1);
  if (at == n->since && cost < WAKING_COST && naps_explain(now.wall - n->first.wall, sleeps)) {
    n->loop = at;
    n->cost = cost;
  }
  n->since = at;
  n->first = now;
  return at == n->loop;
}
