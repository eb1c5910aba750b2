// What a thread counts for the whole run: calls and bytes for each place, function and communicator.
#pragma once
#include "mpi/call.h"
#include "waits/sites.h"

enum { TOTAL_BITS = 13, MAX_TOTALS = 1 << (TOTAL_BITS - 1) };

struct call_total {
  uint64_t communicator;
  volatile uint64_t calls, bytes;
  uintptr_t place;
  uint32_t site;
  uint32_t serial; // differs from that of any other, also of an earlier thread's in the same memory
  uint16_t function;
  uint64_t written; // the observer's: calls plus bytes, as last written
};

// Files store them in this order.
enum puzzle { PUZZLING_CALL, PUZZLING_COMMUNICATOR, PUZZLING_REQUEST, PUZZLES };

struct totals_table {
  _Atomic unsigned count;
  uint32_t serial; // of the first total; it tells this thread from others
  volatile uint64_t not_understood[PUZZLES];
  struct call_total uncounted;
  uint64_t puzzles_written, bytes_written; // the observer's
  uint16_t index[1 << TOTAL_BITS];         // one more than a place in the list
  struct call_total list[MAX_TOTALS];
};

// totals_find returns that of a call, given its communicator's id. The process's tables must be held.
struct call_total *totals_find(const struct call *c, struct known_stack *stack, uint64_t communicator);

// totals_describe has a communicator described in the calling thread's journal, if it is not yet.
void totals_describe(struct recorder *r, struct communicator *communicator);

// totals_write is the observer's. Unless `final`, it may put off the writing to save space.
void totals_write(struct thread *t, bool final);
