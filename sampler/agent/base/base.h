// What all of the agent uses.
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/x86_64/arch.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Any other model may allocate at a thread's first access. These variables come out of each thread's stack, so keep
// them small.
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

// Page faults are most of what a brief process pays. The linker puts large variables last, so that the small ones share
// a page.
#define BULK __attribute__((section(".bss.2")))
#define BULK_WITH_BUSY_START __attribute__((section(".bss.1")))

// hash_more adds a word to a hash, and hash_slot picks one of 2^bits slots for a key.
#define GOLDEN_RATIO 0x9e3779b97f4a7c15
static inline uint64_t hash_more(uint64_t hash, uint64_t word) { return (hash ^ hash >> 32 ^ word) * GOLDEN_RATIO; }
static inline size_t hash_slot(uint64_t key, unsigned bits) { return key * GOLDEN_RATIO >> (64 - bits); }

typedef int64_t nanos;
#define MICROSECOND ((nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

enum { PATH_SIZE = 4096 };
