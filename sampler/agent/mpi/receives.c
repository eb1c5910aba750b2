// MPI gives the messages of a channel to its receives in the order in which those were posted, whatever the order in
// which they finish. So a receive is numbered as it is posted. One with a wildcard, or that is being cancelled, is
// uncertain: it takes its place once its status is known, and those that were posted after it move up.
#include "mpi/requests.h"

// The latest receives that finished while another on their communicator was uncertain.
enum { REMEMBERED = 4096 };
static struct {
  const struct channel *channel;
  uint64_t sequence;
} finished[REMEMBERED] BULK;
static uint64_t finished_count;

static inline void note_finish(struct channel *channel, uint64_t sequence, bool takes) {
  if (!channel->communicator || !channel->communicator->uncertain) return;
  channel->last_finished = MAX(channel->last_finished, sequence);
  if (!takes) return;
  size_t i = finished_count++ % REMEMBERED;
  finished[i].channel = channel;
  finished[i].sequence = sequence;
}

// overtakers counts a channel's receives that were posted after an uncertain one, and have finished.
static uint64_t overtakers(const struct channel *channel, const struct request *r) {
  uint64_t count = 0, recent = MIN(finished_count - r->finished_before, (uint64_t)REMEMBERED);
  for (uint64_t i = finished_count - recent; i < finished_count; i++)
    count += finished[i % REMEMBERED].channel == channel && finished[i % REMEMBERED].sequence > r->sequence;
  return count;
}

static void set_uncertain(struct request *r, bool uncertain) {
  struct communicator *m = r->channel->communicator;
  r->uncertain = uncertain;
  r->finished_before = finished_count;
  if (m) m->uncertain += uncertain ? 1 : -1u;
}

HOT void receive_post(struct request *r) {
  struct channel *channel = r->channel;
  r->number = channel->count++;
  if (r->wildcard) return set_uncertain(r, true);
  r->older = channel->newest;
  r->newer = NULL;
  if (r->older) r->older->newer = r;
  channel->newest = r;
}

HOT void receive_drop(struct request *r) {
  if (r->uncertain) return set_uncertain(r, false);
  if (r->older) r->older->newer = r->newer;
  *(r->newer ? &r->newer->older : &r->channel->newest) = r->older;
}

void receive_withdraw(struct request *r) {
  enum { MOST_MOVED = 1024 }; // else cancelling very many, the oldest first, would take the square of their number
  uint64_t pending = 0;
  if (r->uncertain || r->channel->count - r->number > MOST_MOVED) return;
  for (const struct request *later = r->newer; later; later = later->newer) pending++;
  // If a later one has finished, this one has its message and cannot be cancelled.
  if (r->number + 1 + pending != r->channel->count) return;
  for (struct request *later = r->newer; later; later = later->newer) later->number--;
  r->channel->count--;
  receive_drop(r);
  set_uncertain(r, true);
}

HOT bool receive_resolve(struct request *r, struct channel *channel) {
  bool overtaken = false;
  if (r->uncertain) {
    overtaken = channel->last_finished > r->sequence;
    uint64_t later = overtaken ? overtakers(channel, r) : 0;
    for (struct request *p = channel->newest; p && p->sequence > r->sequence; p = p->older) {
      p->number++;
      later++;
    }
    r->number = channel->count - later;
    channel->count++;
  }
  receive_drop(r);
  note_finish(channel, r->sequence, true);
  return overtaken;
}

HOT uint64_t receive_at_once(struct channel *channel, bool takes) {
  note_finish(channel, request_sequence + 1, takes);
  return takes ? channel->count++ : channel->count;
}

struct channel *receive_channel(struct communicator *m, const int *status) {
  if (!status || status[mpi.source] < 0 || status[mpi.tag] < 0) return &no_channel;
  return channel_find(m, status[mpi.source], status[mpi.tag] % TAGS, INCOMING);
}
