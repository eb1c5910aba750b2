// The calls that are given requests.
#include "mpi/recorder.h"
#include "mpi/requests.h"

static inline const void *home_of(const struct call *c, int i) {
  return has(c, 'q') ? (const char *)pointer(c, 'q') + (size_t)i * mpi.handle_size : NULL;
}

static inline struct request **find(const struct call *c, int i) {
  return requests_find(c, REQUEST_HANDLE, c->requests[i], home_of(c, i));
}

bool needs_statuses(const struct call *c) {
  for (int i = 0; i < c->request_count; i++) {
    struct request **link = find(c, i);
    for (const struct request *r = link ? *link : NULL; r; r = r->also)
      if (r->active && (r->wildcard || r->cancelling)) return true;
  }
  return false;
}

void after_start(struct call *c) {
  for (int i = 0; i < c->request_count; i++) {
    struct request **link = find(c, i);
    if (!link) continue;
    for (struct request *r = *link; r; r = r->also) request_start(c, r);
    // Open MPI may put a new request in the place of one that is still busy.
    if (handle_at(home_of(c, i), 0) != c->requests[i])
      requests_file(requests_take(link), REQUEST_HANDLE, home_of(c, i));
  }
}

// status_at returns NULL if no statuses were supplied.
static inline const int *status_at(const struct call *c, int i) {
  word statuses = argument(c, has(c, 's') ? 's' : 'S');
  return statuses == mpi.status_ignore ? NULL : (const int *)statuses + (size_t)i * mpi.status_words;
}

// complete takes a request that the call says is over, with its error if it has one.
static HOT void complete(struct call *c, int i, const int *status, int error) {
  if (i < 0 || i >= c->request_count || c->requests[i] == mpi.request_null) return;
  int class = error_class(error);
  bool cleared = has(c, 'q') && handle_at(home_of(c, i), 0) != c->requests[i];
  bool delivered = !class || class == mpi.truncated;
  if (!delivered && !cleared) return;
  struct request **link = find(c, i);
  if (!link) return operation_unknown(c);
  for (struct request *r = *link; r; r = r->also) request_finish(c, r, delivered ? status : NULL);
  if (cleared) requests_free(requests_take(link));
}

// After an error, only the outputs that MPI then defines are read.
HOT void after_completion(struct call *c) {
  bool in_status = c->result && error_class(c->result) == mpi.in_status;
  if (has(c, 'S')) {
    if (c->result && !in_status) return;
    bool some = has(c, 'J');
    int count = some ? MIN(output(c, has(c, 'j') ? 'j' : 'D'), c->request_count) : c->request_count;
    for (int i = 0; i < count; i++) {
      const int *status = status_at(c, i);
      int error = !in_status ? 0 : status ? status[mpi.error] : c->result;
      complete(c, some ? ((const int *)pointer(c, 'J'))[i] : i, status, error);
    }
  } else if (!has(c, 'i')) {
    complete(c, 0, status_at(c, 0), c->result);
  } else if (pointer(c, 'i')) {
    complete(c, output(c, 'i'), status_at(c, 0), c->result);
  }
}

void after_cancel(struct call *c) {
  requests_may_need_statuses = true;
  struct request **link = c->request_count ? find(c, 0) : NULL;
  for (struct request *r = link ? *link : NULL; r; r = r->also) {
    r->cancelling = true;
    if (r->active && r->receives) receive_withdraw(r);
  }
}

// A receive that is freed keeps its number, unless it was cancelled. Which message a wildcard takes is never known.
void after_request_free(struct call *c) {
  struct request **link = c->request_count ? find(c, 0) : NULL;
  if (!link) return;
  for (const struct request *r = *link; r; r = r->also)
    if (r->active && r->wildcard && !r->cancelling) c->recorder->totals.not_understood[PUZZLING_REQUEST]++;
  requests_free(requests_take(link));
}
