#include "wrap/thunks.h"

struct thunk thunks[MAX_THUNKS] BULK; // thunk_entries refers to it
static _Atomic unsigned count;

struct thunk *thunk_make(struct thunk wanted) {
  for (struct thunk *k = thunks, *end = k + count; k < end; k++)
    if (k->wrapper == wanted.wrapper && k->target == wanted.target && k->key == wanted.key &&
        k->detail == wanted.detail)
      return k;
  unsigned number = count;
  do {
    if (number == MAX_THUNKS) return NULL;
  } while (!atomic_compare_exchange_weak(&count, &number, number + 1));
  struct thunk *k = &thunks[number];
  k->target = wanted.target;
  k->key = wanted.key;
  k->detail = wanted.detail;
  __atomic_store_n(&k->wrapper, wanted.wrapper, __ATOMIC_RELEASE);
  return k;
}

struct thunk *thunk_with_key(const void *wrapper, uint64_t key) {
  for (struct thunk *k = thunks, *end = k + count; k < end; k++)
    if (k->wrapper == wrapper && k->key == key) return k;
  return NULL;
}

void *thunk_code(const struct thunk *thunk) { return (void *)(thunk_entries + (thunk - thunks) * THUNK_CODE_SIZE); }

struct thunk *thunk_at(const void *code) {
  uintptr_t number = ((uintptr_t)code - (uintptr_t)thunk_entries) / THUNK_CODE_SIZE;
  return number < MAX_THUNKS ? &thunks[number] : NULL;
}
