// Sampling the heap, in the form of the agent that is built with HPCIMB_HEAP.
//
//   heap_calls.c and heap_new.c stand in for the allocator's functions. They pass every call on as
//   it is, so blocks keep their sizes and addresses, and count bytes down in the thread's own storage.
//
//   heap_sample.c runs when the count is used up. It weighs the block and unwinds the stack.
//
//   heap_book.c keeps the sampled blocks that are live, and sums for each stack, under one lock.
//   There is no queue, and so nothing to overflow.
//
//   heap_write.c is the observer's part. It writes the sums that have changed.
#pragma once
#include "agent.h"

#ifdef HPCIMB_HEAP

// heap_hush keeps what the calling thread allocates out of the book, until heap_start.
void heap_hush(void);

// heap_start follows the agent's start, whether or not that measures this process, and a fork.
void heap_start(void);
void heap_stop(void);

// heap_put_off has `finish` called once all libraries' destructors have run, or else returns false.
bool heap_put_off(void (*finish)(void *));

// For the observer. heap_has_grown reports that the peak is far above what was last written.
void heap_write(enum ending ending);
bool heap_has_grown(void);

#else
static inline void heap_hush(void) {}
static inline void heap_start(void) {}
static inline void heap_stop(void) {}
static inline bool heap_put_off(void (*finish)(void *)) { return (void)finish, false; }
static inline void heap_write(enum ending ending) { (void)ending; }
static inline bool heap_has_grown(void) { return false; }
#endif
