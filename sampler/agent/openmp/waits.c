#include "openmp/waits.h"

#include "openmp/runtime.h"
#include "waits/thread.h"

static struct thread_call call_of(struct region *r, enum kind kind, nanos entry) {
  return (struct thread_call){
      kind, 0, r->team.site, object_at(&r->team, false), entry, cores_cpu(&thread_cores), r->caller, r->function,
      &r->team.opener};
}

// Only the body can ask how large its team is. So where no team has had others yet, the entry is not timed, and a
// program whose teams are all of one reads no clock.
void waits_open(struct region *r, const void *function, struct caller caller) {
  if (!r) return;
  r->recorder = recorder_take_for(caller);
  struct thread_recorder *recorder = r->recorder;
  const struct runtime *runtime = calls_wanted ? runtime_of(r->opened_by) : NULL;
  if (r->runtime != runtime) r->runtime = runtime;
  r->function = function;
  r->caller = caller;
  if (!recorder) return;
  recorder->call = call_of(r, KIND_POST, r->has_had_others ? call_time(recorder) : 0);
  recorder->opening = true;
  if (recorder->call.entry) r->team.site = call_site(recorder, &recorder->call);
  recorder_give(recorder);
}

static bool has_others(const struct region *r) { return r->runtime && r->runtime->team_size() > 1; }

static void post(struct region *r) {
  struct thread_recorder *recorder = r->recorder ? recorder_take() : NULL;
  if (!recorder) return;
  struct thread_call *c = &recorder->call;
  if (has_others(r)) {
    if (!r->has_had_others && !c->entry) c->entry = call_time(recorder);
    if (!r->has_had_others) r->has_had_others = true;
    if (r->opened_by) r->function = c->function = r->opened_by->target;
    nanos exit = call_exit_time(recorder);
    if (exit && !r->team.site) r->team.site = call_site(recorder, c);
    c->site = r->team.site;
    if (exit) call_write(recorder, c, exit);
  } else {
    r->recorder = NULL;
  }
  c->kind = KIND_UNKNOWN;
  recorder->opening = false;
  recorder_give(recorder);
}

// All members give a region the site of its opener's call. They seldom have to find that for themselves.
static uint32_t site_for_member(struct thread_recorder *recorder, const struct region *r) {
  uint32_t site = __atomic_load_n(&r->team.site, __ATOMIC_RELAXED);
  if (site) return site;
  recorder->window.unreported += SITE_BYTES;
  return sites_record(r->team.owner, &r->team.opener, r->opened_by ? r->opened_by->target : r->function);
}

static struct thread_call members_call(struct region *r, enum kind kind, uint32_t site, nanos entry) {
  return (struct thread_call){kind, 0, site, object_at(&r->team, false), entry, 0, {0, 0}, NULL, NULL};
}

void waits_join(struct region *r) {
  if (r->team.owner == self) return post(r);
  struct thread_recorder *recorder = recorder_take();
  if (!recorder) return;
  nanos exit = call_exit_time(recorder);
  if (exit) {
    recorder->call = members_call(r, KIND_AWAIT, site_for_member(recorder, r), 0);
    call_write(recorder, &recorder->call, exit);
  }
  recorder->call.kind = KIND_UNKNOWN;
  recorder_give(recorder);
}

void waits_arrive(struct region *r) {
  bool opener = r->team.owner == self;
  struct thread_recorder *recorder = !opener || r->recorder ? recorder_take() : NULL;
  if (!recorder) return;
  nanos now = call_time(recorder);
  if (opener) {
    recorder->call = call_of(r, KIND_BARRIER, now);
  } else {
    recorder->call = members_call(r, KIND_ARRIVE, now ? site_for_member(recorder, r) : r->team.site, now);
    if (now) call_write(recorder, &recorder->call, now);
    recorder->call.kind = KIND_AWAIT;
    recorder->call.entry = 0;
  }
  recorder_give(recorder);
}

void waits_close(struct region *r) { call_leave(r->recorder, KIND_BARRIER); }

// A region that the program runs serially by itself has passed no wrapper, so the runtime is asked each time.
const struct team *waits_team(void) {
  const struct team *team = self ? linked_team(self->link) : NULL;
  if (!team) return NULL;
  return has_others((const struct region *)((const char *)team - offsetof(struct region, team))) ? team : NULL;
}
