#include "base/losses.h"

_Atomic uint64_t losses[LOSSES];
