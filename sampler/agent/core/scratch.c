#include "core/scratch.h"

#include "base/arena.h"
#include "base/copy.h"
#include "base/sync.h"

static _Atomic(struct scratch *) newest;
static THREAD_LOCAL struct scratch *last;

static bool take(struct scratch *scratch) { return !scratch->taken && !atomic_exchange(&scratch->taken, true); }

struct scratch *scratch_borrow(void) {
  struct scratch *scratch = last;
  if (scratch && take(scratch)) return scratch;
  for (scratch = newest; scratch; scratch = scratch->older)
    if (take(scratch)) return last = scratch;
  scratch = arena_alloc(sizeof *scratch);
  if (!scratch) return NULL;
  scratch->older = newest;
  scratch->taken = true;
  while (!atomic_compare_exchange_weak(&newest, &scratch->older, scratch)) {}
  return last = scratch;
}

void scratch_run(struct scratch *scratch, void (*function)(struct scratch *, void *), void *argument) {
  call_on_stack(scratch, argument, (void (*)(void *, void *))function, scratch->room + sizeof scratch->room);
  scratch_return(scratch);
}

bool scratch_call(void (*function)(struct scratch *, void *), void *argument) {
  uint64_t mask = block_signals();
  struct scratch *scratch = scratch_borrow();
  if (scratch) scratch_run(scratch, function, argument);
  restore_signals(mask);
  return scratch;
}

static void find_module(struct scratch *unused, void *pc_then_number) {
  uintptr_t *word = pc_then_number;
  (void)unused;
  *word = module_find(*word);
}

unsigned scratch_find_module(uintptr_t pc) { return scratch_call(find_module, &pc) ? (unsigned)pc : 0; }

// Another thread may have been half-way through writing a rule.
void scratch_restart(void) {
  for (struct scratch *scratch = newest; scratch; scratch = scratch->older)
    if (scratch->taken) {
      zero_bytes(&scratch->cache, sizeof scratch->cache);
      scratch->taken = false;
    }
}
