// What the programs that wait have in common. Each function named by_... is one way to wait.
#pragma once
#include "../programs/burn.h"

#define WAIT __attribute__((noinline)) void

// The work that others wait for. Its name is like that of a function of libc's.
BURNER(free_cells)

static const double spell = 0.12;
