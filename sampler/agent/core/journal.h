// Journals: exact records that the program's own threads make, beside the samples. Each thread has
// a queue to the observer, which copies its bytes to the file without understanding them.
#pragma once
#include "base/encode.h"
#include "core/settings.h"

// docs/formats.md fixes these numbers.
enum stream { STREAM_LOOPS, STREAM_TASKS, STREAM_REGIONS, STREAM_VALUES, STREAM_COUNTERS, STREAM_MEMORY, STREAMS };

enum { MAX_JOURNAL_NUMBERS = 6, MAX_JOURNAL_BYTES = 4032 }; // of one write

struct thread;

static inline bool journal_wanted(enum stream stream) { return settings.streams >> stream & 1; }

// journal_write appends numbers and then bytes to one of the calling thread's streams, and returns their size.
// It never waits: if the queue is full, nothing is written and it returns 0. It is not for signal handlers.
size_t journal_write(struct thread *t, enum stream stream, const uint64_t *numbers, size_t count, const void *data,
                     size_t size);

// journal_site records the calling thread's stack, without the agent's frames, and with `code` as its
// leaf unless that is NULL. It returns a number for that, from 1 in each process image, or 0 if the
// queue is full. It takes some microseconds, so callers remember the number.
uint32_t journal_site(struct thread *t, const void *code);

// journal_known_site is journal_site without a leaf, which gives the same number for a stack that this thread has had.
uint32_t journal_known_site(struct thread *t);

// journal_generation changes in the child of a fork, where remembered sites are void.
extern uint32_t journal_generation;

// journal_begin_entry is the observer's. It begins a record with an entry of its own, for a thread whose ledger is
// open.
void journal_begin_entry(const struct thread *t, enum stream stream, unsigned kind);

// For threads.c and the observer.
void journal_restart(void);
void journal_forget(struct thread *t);
void journal_drain(struct thread *t);
