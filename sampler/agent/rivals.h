// The signals of the program's own CPU timers. These functions leave errno alone.
#pragma once
#include "agent.h"

// The signals that are not blocked as the agent's handler starts.
extern _Atomic uint64_t rivals_admitted;

bool is_rival(int number);

// Whatever sets or reads their dispositions goes between these two.
void rivals_uncover(void);
void rivals_cover(void);
