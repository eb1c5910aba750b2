// One thread's costs on their way to the file, as docs/formats.md describes them.
#pragma once
#include "core/output/tree.h"

enum { ENTRY_BYTES = 2048, TOTAL_SLOTS = 512 };

enum running { SAMPLED, SAMPLED_IN_KERNEL, NOT_SAMPLED };

// Costs of one node. Times are in microseconds.
struct total {
  node at;
  uint32_t regular; // samples of exactly one period each, which the other fields leave out
  uint32_t samples;
  uint64_t wall, cpu;
  bool used, blocked;
};

struct entries {
  uint32_t thread;
  unsigned size, total_count;
  nanos wall_owed, cpu_owed; // what rounding has left out so far
  nanos error_sum;           // of wall_owed after each of the latest regular samples,
  int error_count;           // and how many those are
  struct total blocked;      // grows while the thread stays in one place
  struct {
    node at;
    int metric;
    uint64_t count;
  } event; // likewise
  uint8_t bytes[ENTRY_BYTES];
  struct total *totals; // TOTAL_SLOTS of them, without traces only
};

void entries_reset(struct entries *e, uint32_t thread);
void entries_running(struct entries *e, node at, nanos wall, nanos cpu, enum running kind);
void entries_blocked(struct entries *e, node at, nanos wall, unsigned observations);

void entries_event(struct entries *e, node at, int metric, uint64_t count);

// entries_write hands them to the output.
void entries_write(struct entries *e);
