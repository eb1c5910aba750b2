// A program may forbid itself system calls, and be killed for one. If the agent needs any of those, it detaches.
#pragma once
#include "core/settings.h"

// seccomp_notice precedes a system call, with its first three arguments.
void seccomp_notice(long number, long a, long b, long c);
