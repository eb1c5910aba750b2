// The program's own numbers and steps. Any of its threads may call these, also one that is not measured.
#pragma once
#include "core/settings.h"

// values_record is hpcimb_value. The name need not end in a zero byte, and is NULL only if length is 0.
void values_record(const char *name, size_t length, double value);

// values_step is hpcimb_step.
void values_step(void);
