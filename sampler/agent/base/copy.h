// Copying and clearing memory without libc, which the handler and the observer may not call: sanitizers intercept
// even memcpy.
#pragma once
#include "base/base.h"

void copy_bytes(void *to, const void *from, size_t size);
void zero_bytes(void *to, size_t size);
