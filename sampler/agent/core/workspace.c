#include "core/workspace.h"

#include "base/arena.h"
#include "base/bare.h"

static _Atomic(struct workspace *) newest;
static THREAD_LOCAL struct workspace *last;

static bool take(struct workspace *w) { return !w->taken && !atomic_exchange(&w->taken, true); }

struct workspace *workspace_borrow(void) {
  struct workspace *w = last;
  if (w && take(w)) return w;
  for (w = newest; w; w = w->older)
    if (take(w)) return last = w;
  w = arena_alloc(sizeof *w);
  if (!w) return NULL;
  w->older = newest, w->taken = true;
  while (!atomic_compare_exchange_weak(&newest, &w->older, w)) {}
  return last = w;
}

void workspace_run(struct workspace *w, void (*function)(struct workspace *, void *), void *argument) {
  call_on_stack(w, argument, (void (*)(void *, void *))function, w->room + sizeof w->room);
  workspace_return(w);
}

bool workspace_call(void (*function)(struct workspace *, void *), void *argument) {
  uint64_t mask = block_signals();
  struct workspace *w = workspace_borrow();
  if (w) workspace_run(w, function, argument);
  restore_signals(mask);
  return w;
}

static void find_module(struct workspace *unused, void *pc_then_number) {
  uintptr_t *word = pc_then_number;
  (void)unused, *word = module_find(*word);
}

unsigned workspace_module(uintptr_t pc) { return workspace_call(find_module, &pc) ? (unsigned)pc : 0; }

// Another thread may have been half-way through writing a rule.
void workspaces_restart(void) {
  for (struct workspace *w = newest; w; w = w->older)
    if (w->taken) zero_bytes(&w->cache, sizeof w->cache), w->taken = false;
}
