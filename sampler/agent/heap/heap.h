// Sampling the heap, in the form of the agent that is built with HPCIMB_HEAP.
//
//   calls.c and new.c stand in for the allocator's functions. They pass every call on as
//   it is, so blocks keep their sizes and addresses, and count bytes down in the thread's own storage.
//
//   sample.c runs when the count is used up. It weighs the block and unwinds the stack.
//
//   table.c keeps the sampled blocks that are live, and sums for each stack, under one lock.
//   There is no queue, and so nothing to overflow.
//
//   write.c is the observer's part. It writes the sums that have changed.
#pragma once
#include "core/settings.h"

// The heap is to be sampled, if this form of the agent can.
extern bool heap_wanted;

#ifdef HPCIMB_HEAP
// For the observer. heap_has_grown reports that the peak is far above what was last written.
void heap_write(enum ending ending);
bool heap_has_grown(void);
#endif
