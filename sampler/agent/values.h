// The program's own numbers and steps. Any of its threads may call these, also one that is not measured.
#pragma once
#include "agent.h"

struct thread;

// values_record is hpcimb_value. The name need not end in a zero byte, and is NULL only if length is 0.
void values_record(const char *name, size_t length, double value);

// values_step is hpcimb_step.
void values_step(void);

// values_forget empties the book of a thread that starts, or that has forked.
void values_forget(struct thread *t);

// values_write is the observer's. It writes the totals that have changed.
void values_write(struct thread *t);
