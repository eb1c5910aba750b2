// One-sided communication, and what one rank alone does to a file.
//
// The epochs of post, start, complete and wait are recorded as messages from each origin to each target. The target
// posts two receives and finishes them when its exposure ends. The origin sends one message as its access begins and
// one as it ends, and like any sends these may wait for their receives: MPI chooses in which call it waits for a post.
#include "mpi/recorder.h"
#include "mpi/requests.h"

void after_access(struct call *c) {
  int peer = has(c, 'p') ? integer(c, 'p') : NOBODY;
  if (has(c, 'p') && peer == mpi.proc_null) return;
  struct channel *channel = channel_find(c->communicator, peer, TAG_NONE, OUTGOING);
  int64_t bytes = has(c, 't') ? bytes_of(has(c, 'n') ? count(c, 'n') : 1, handle(c, 't')) : 0;
  operation_perform(c, channel, c->function->kind, channel->peer, bytes);
}

// members_of returns the job's ranks of the members of the call's group, or NULL.
static const int *members_of(const struct call *c, int *size) {
  *size = 0;
  if (!c->communicator || !c->communicator->job || ASK(Group_size, handle(c, 'u'), size)) return NULL;
  int *ranks = room_for(&c->recorder->rooms.ranks, (2 * (size_t)*size + 1) * sizeof *ranks);
  if (!ranks || !*size) return ranks;
  for (int i = 0; i < *size; i++) ranks[i] = i;
  return ASK(Group_translate_ranks, handle(c, 'u'), *size, ranks, c->communicator->job, ranks + *size) ? NULL
                                                                                                       : ranks + *size;
}

void after_post(struct call *c) {
  int size;
  const int *origins = members_of(c, &size);
  if (!origins) return;
  struct communicator *window = c->communicator;
  for (int i = 0; i < size; i++)
    for (int tag = TAG_BEGIN_ACCESS; tag <= TAG_END_ACCESS; tag++) {
      struct request *r = request_make(c, channel_find(window, origins[i], tag, INCOMING), KIND_RECEIVE);
      if (r) request_start(c, r);
    }
  requests_free(window->exposure);
  window->exposure = c->made;
}

void after_exposure(struct call *c) {
  struct communicator *window = c->communicator;
  if (!window) return operation_perform(c, &no_channel, KIND_RECEIVE, NOBODY, 0);
  for (struct request *r = window->exposure; r; r = r->also) request_finish(c, r, NULL);
  requests_free(window->exposure);
  window->exposure = NULL;
}

void after_access_epoch(struct call *c) {
  struct communicator *window = c->communicator;
  bool begins = c->function->family == FAMILY_BEGIN_ACCESS;
  int size;
  const int *targets = begins ? members_of(c, &size) : NULL;
  if (!window || (begins && (!targets || !partners_set(&window->destinations, targets, size))))
    return operation_perform(c, &no_channel, KIND_SEND, NOBODY, 0);
  for (const struct partner *p = window->destinations; p; p = p->next) {
    struct channel *channel = channel_find(window, p->rank, begins ? TAG_BEGIN_ACCESS : TAG_END_ACCESS, OUTGOING);
    operation_perform(c, channel, KIND_SEND, channel->peer, 0);
  }
}
