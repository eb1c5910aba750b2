// A thunk is a function that is made at run time: it calls a wrapper, and tells that which function it
// stands in for. The code of all thunks is a part of the agent, so no memory is made executable.
#pragma once
#include "base/base.h"

struct thunk {
  void *wrapper;         // gets a thunk_token before the caller's arguments, which may not be floating-point
  void *volatile target; // the loader may write it
  uint64_t key;          // tells apart thunks that are otherwise alike
  uint64_t detail;       // likewise
  void *memo;            // for the wrapper's use; NULL whenever the thunk is put into a slot
};
_Static_assert(sizeof(struct thunk) == THUNK_DATA_SIZE && offsetof(struct thunk, detail) == 3 * WORD,
               "assembly code counts on it");

// thunk_make returns a thunk with these fields, which may be an earlier one, or NULL if there is no room. Its memo is
// left alone.
struct thunk *thunk_make(struct thunk wanted);

// thunk_with_key returns the thunk that has a wrapper and a key, or NULL.
struct thunk *thunk_with_key(const void *wrapper, uint64_t key);

// thunk_code returns the address to call, and thunk_at is its inverse, or NULL for any other address.
void *thunk_code(const struct thunk *thunk);
struct thunk *thunk_at(const void *code);

static inline struct thunk *thunk_of(thunk_token token) {
  union {
    thunk_token token;
    struct thunk *thunk;
  } bits = {token};
  return bits.thunk;
}
