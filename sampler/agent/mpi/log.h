// A thread's windows and calls on their way to the file, in the form that internal/journal/waits/decode.go describes.
// The thread puts each into a ring at once, and the observer takes them from there: nothing waits in a batch of a
// thread that hangs or is killed.
#pragma once
#include "base/base.h"

struct recorder;
struct thread;

enum { STREAM_MPI = 6 };

enum entry {
  ENTRY_WINDOW = 1,
  ENTRY_CALLS,
  ENTRY_WINDOW_END,
  ENTRY_TOTAL,
  ENTRY_COMMUNICATOR,
  ENTRY_NOT_UNDERSTOOD,
  ENTRY_END,
};

enum field { FORM, COMMUNICATOR, PEER, MEMBERS, TAG, NUMBER, BYTES, REQUEST, FIELDS };
enum form { STARTED = 1, FINISHED = 2, OVERTAKEN = 4, FORM_KIND = 8 };

struct operation {
  uint64_t fields[FIELDS];
  uint64_t series; // equal for operations whose fields are likely to follow from each other
};

// A call, or a series of polls.
struct event {
  uint16_t function;
  uint32_t site, operation_count;
  nanos entry, exit, no_core;
};

enum {
  SLOT_BITS = 11,
  LOG_SIZE = 1 << 20,            // holds the whole first allowance, should the observer be held up
  LOG_WINDOW_BYTES = 16,         // about what a window's two entries take
  LOG_MOST_OPERATIONS = 1 << 14, // a call with more is sure to find no room, which ends its window
};

struct slots {
  unsigned count, last;
  uint16_t index[1 << SLOT_BITS]; // by a hash: one more than a place in the list
  uint64_t list[1 << SLOT_BITS][FIELDS];
};

struct log {
  _Atomic uint64_t written;
  uint64_t known_read; // spares a look at the observer's cache line
  uint64_t now;        // the last time that was written, in the file's unit
  uint64_t request;    // the last that the window has started
  struct slots calls, operations;
  _Alignas(64) _Atomic uint64_t read;
  uint8_t ring[LOG_SIZE];
};

// log_window returns false if there is no room. There always is for a window's end, which comes no earlier than just
// after its last call.
bool log_window(struct log *log, nanos from, bool first);
void log_window_end(struct log *log, nanos to);

// log_call returns the bytes that the call adds to the file, or 0 if there is no room.
size_t log_call(struct log *log, const struct event *e, nanos no_core_before, struct operation *operations);

// log_drain is the observer's. Unless `all`, it leaves a ring that is nearly empty.
void log_drain(struct thread *t, bool all);
