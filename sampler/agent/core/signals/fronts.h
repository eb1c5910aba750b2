// Two kinds of the program's signal handlers get a front: a thunk that the kernel starts in their place.
// The program never sees one. These functions leave errno alone.
#pragma once
#include "core/settings.h"

// The signals of the program's own CPU timers that are not blocked as the agent's handler starts.
extern _Atomic uint64_t profiling_admitted;

// Whatever sets the disposition of a signal goes between these two. `on_stack` says that SA_ONSTACK may be set.
void fronts_prepare(int number);
void fronts_cover(int number, bool on_stack);

// fronts_cover_all catches the handlers that were set past the wrappers.
void fronts_cover_all(void);

// fronts_start does so if any may have been set before the agent's start.
void fronts_start(bool had_altstack);

// fronts_remove gives all handlers back to the kernel as the program set them.
void fronts_remove(void);

// front_unveil turns what the kernel has told of a disposition into what the program set.
void front_unveil(struct kernel_action *action);
