// A program may forbid itself system calls, on pain of death. If the agent needs one of those, it gives way.
#pragma once
#include "core/settings.h"

// seccomp_notice precedes a system call, with its first three arguments.
void seccomp_notice(long number, long a, long b, long c);
