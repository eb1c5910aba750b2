// Stand-ins for the parts of libc that the handler and the observer may not call. Sanitizers
// intercept even memcpy, and errno is thread-local.
#pragma once
#include <time.h>

#include "base/base.h"

void copy_bytes(void *to, const void *from, size_t size);
void zero_bytes(void *to, size_t size);
size_t text_length(const char *text);
bool text_equal(const char *a, const char *b);

// text_after returns what follows prefix in text, or NULL if text does not start with it.
const char *text_after(const char *text, const char *prefix);

const char *base_name(const char *path);

// text_number reads a decimal number, or a hexadecimal one after "0x", and moves past it.
uint64_t text_number(const char **text);

// A line under construction. What does not fit is dropped; it always ends in a zero byte.
struct line {
  char *text;
  size_t size, length;
};
#define LINE(buffer) ((buffer)[0] = 0, (struct line){(buffer), sizeof(buffer), 0})
void line_add(struct line *line, const char *text);
void line_add_number(struct line *line, uint64_t number);

uint64_t resource_limit(int resource);

// clock_now makes a system call until clock_speed_up, which costs a few page faults.
void clock_speed_up(uintptr_t vdso);
nanos clock_now(void);

// clock_read returns -1 if the clock is gone, as a thread's is when the thread is.
nanos clock_read(clockid_t clock);

// clock_of_thread names the CPU clock of a thread of this process.
static inline clockid_t clock_of_thread(long tid) { return (clockid_t)(~(unsigned)tid << 3 | 6); }

void futex_wait(const void *word, uint32_t expected, nanos timeout);
void futex_wake(const void *word);

void sleep_briefly(void);

// A lock is held briefly, and with all signals blocked. The child of a fork may release its parent's.
void lock_take(_Atomic bool *lock);
static inline void lock_release(_Atomic bool *lock) { atomic_store_explicit(lock, false, memory_order_release); }

// block_signals blocks them all in this thread, libc's own included, and returns the old mask.
uint64_t block_signals(void);
void restore_signals(uint64_t mask);
