#pragma once
#include "base/base.h"

// Why a sample was lost or cut, or a thread not measured. docs/formats.md fixes the numbers.
enum loss {
  LOSS_NO_UNWIND_INFO,
  LOSS_BAD_STACK,
  LOSS_NO_FRAME_POINTER,
  LOSS_TOO_DEEP,
  LOSS_UNKNOWN_CODE,
  LOSS_RING_FULL,
  LOSS_THREAD,
  LOSS_MODULE,
  LOSS_EVENT_SOURCE,
  LOSS_EVENT_BURST,
  LOSSES,
  LOSS_NONE = LOSSES,
};

extern _Atomic uint64_t losses[LOSSES];

static inline void count_loss(enum loss cause) { atomic_fetch_add_explicit(&losses[cause], 1, memory_order_relaxed); }
