// Named regions.
#pragma once
#include "agent.h"

uint64_t named_start(const char *name, size_t length);
void named_stop(uint64_t id);
void named_yield(uint64_t id);
void named_resume(uint64_t id);
