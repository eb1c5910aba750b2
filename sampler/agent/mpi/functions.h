// The functions of MPI that are recorded, as functions.inc describes them.
#pragma once
#include "base/base.h"
#include "waits/hot.h"
#include "waits/log.h"

// The functions of a family are understood by the same code.
enum family {
  FAMILY_INIT,
  FAMILY_FINALIZE,
  FAMILY_SESSION_INIT,
  FAMILY_SESSION_FINALIZE, // the calls up to here are recorded even between windows
  FAMILY_MESSAGE,
  FAMILY_PROBE,
  FAMILY_MATCHED_RECEIVE,
  FAMILY_START,
  FAMILY_COMPLETE,
  FAMILY_CANCEL,
  FAMILY_REQUEST_FREE,
  FAMILY_MEETING,        // a collective without data
  FAMILY_BROADCAST,
  FAMILY_SCATTER,
  FAMILY_GATHER,         // each member gives one block
  FAMILY_EXCHANGE,       // each gives one to every other
  FAMILY_REDUCE_SCATTER,
  FAMILY_NEIGHBOURS,
  FAMILY_DUPLICATE,
  FAMILY_DERIVE,         // makes disjoint communicators from the members of one
  FAMILY_ASSEMBLE,       // makes one in a call of its own members alone
  FAMILY_NEW_WINDOW,
  FAMILY_NEW_FILE,
  FAMILY_FREE,
  FAMILY_NAME,
  FAMILY_ACCESS,         // of a window or a file, by one rank
  FAMILY_POST,
  FAMILY_BEGIN_ACCESS,
  FAMILY_END_ACCESS,
  FAMILY_END_EXPOSURE,
  FAMILY_NEW_HANDLER,
  FAMILY_ABORT,
  FAMILY_NOT_UNDERSTOOD,
};

enum { MAX_ARGUMENTS = 13, MAX_FUNCTION_NAME = 30 };

struct function {
  uint16_t number; // from 1
  uint8_t family, kind, argument_count;
  bool polls;
  bool prepared;       // some argument must be read or replaced before the call
  uint8_t object;      // the letter of its communicator, window or file, or 0
  uint8_t consumes;    // the letter of the handle that it frees or takes, or 0
  uint8_t places[64];  // for each letter, modulo 64, that of its argument, from 1; or 0
};

static inline unsigned letter_index(char letter) { return (unsigned)letter % 64; }

// A variant is a function's number times four, plus these flags.
enum { VARIANT_LARGE = 1, VARIANT_PROFILING = 2, VARIANT_NUMBER = 4 };

// variant_named returns 0 unless the name is one such as MPI_Send, PMPI_Send or MPI_Send_c.
unsigned variant_named(const char *name);

// variant_name is its inverse.
enum { MAX_VARIANT_NAME = MAX_FUNCTION_NAME + sizeof "PMPI__c" };
void variant_name(unsigned variant, char name[MAX_VARIANT_NAME]);

// function_of is valid once function_prepare has been called for the variant.
void function_prepare(unsigned variant);
extern struct function functions[];
static inline const struct function *function_of(unsigned variant) { return &functions[variant / VARIANT_NUMBER]; }
