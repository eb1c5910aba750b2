// Whether a thread that is blocked on descriptors waits for another worker, or is in I/O.
#pragma once
#include "core/observer/call.h"
#include "core/observer/job.h"

// The last answer for one thread, which stands for a while if it was dear.
struct last_peer {
  uint64_t question;
  nanos until;
  enum peer peer;
};

// peers_reset forgets what the parent of a fork knew.
void peers_reset(void);

// peer_awaited returns who can end a call. `site` is any number that stands for the thread's stack.
enum peer peer_awaited(const struct blocked_call *call, uint64_t site, struct last_peer *last);
