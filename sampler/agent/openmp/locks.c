// Critical sections and OpenMP's locks, when another thread holds them. The runtimes hide their words.
#include "openmp/waits.h"
#include "threads/waiters.h"
#include "wrap/thunks.h"
#include "wrap/wrap.h"

// The originals take at most four words, and return nothing.
typedef void locking(long, long, long, long);

// The loader may bind a thunk only during the call.
static inline const void *now_bound(const struct thunk *k, const void *original) { return k ? k->target : original; }

static __attribute__((noinline)) void await_lock(const void *lock, const struct thunk *k, void *original, long a,
                                                 long b, long c, long d) {
  struct thread_recorder *r = CALL_ENTER(KIND_LOCK, object_at(lock, false), original);
  if (r) waiters_add(lock);
  ((locking *)original)(a, b, c, d);
  if (r) waiters_remove(lock);
  runtime_leave(r, KIND_LOCK, now_bound(k, original));
}

static __attribute__((noinline)) void hand_over(const void *lock, const struct thunk *k, void *original, long a, long b,
                                                long c) {
  struct thread_recorder *r = CALL_ENTER(KIND_UNLOCK, object_at(lock, false), original);
  ((locking *)original)(a, b, c, 0);
  runtime_leave(r, KIND_UNLOCK, now_bound(k, original));
}

static inline void unlock(const void *lock, const struct thunk *k, void *original, long a, long b, long c) {
  if (has_waiters(lock)) hand_over(lock, k, original, a, b, c);
  else ((locking *)original)(a, b, c, 0);
}

// A critical section cannot be tried, so its holder notes it here. That moves one more cache line between the threads,
// and is left out between windows. Of two sections that share a place, some waits are missed.
enum { HELD_BITS = 6 };
static struct {
  _Alignas(64) const void *volatile section;
} held[1 << HELD_BITS] BULK;

static inline const void *volatile *held_place(const void *section) {
  return &held[hash_slot((uintptr_t)section, HELD_BITS)].section;
}

static inline void enter_section(const void *section, const struct thunk *k, void *original, long a, long b, long c,
                                 long d) {
  if (windows_are_far(&thread_windows)) return ((locking *)original)(a, b, c, d);
  if (*held_place(section) == section || has_waiters(section)) await_lock(section, k, original, a, b, c, d);
  else ((locking *)original)(a, b, c, d);
  *held_place(section) = section;
}

static inline void leave_section(const void *section, const struct thunk *k, void *original, long a, long b, long c) {
  if (*held_place(section) == section) *held_place(section) = NULL;
  unlock(section, k, original, a, b, c);
}

static const int unnamed; // gcc's sections without a name are all one

BOUND_WRAPPER(void, GOMP_critical_start, ()) {
  enter_section(&unnamed, THUNK, BOUND(GOMP_critical_start), 0, 0, 0, 0);
}
BOUND_WRAPPER(void, GOMP_critical_end, ()) { leave_section(&unnamed, THUNK, BOUND(GOMP_critical_end), 0, 0, 0); }
BOUND_WRAPPER(void, GOMP_critical_name_start, (void *name)) {
  enter_section(name, THUNK, BOUND(GOMP_critical_name_start), (long)name, 0, 0, 0);
}
BOUND_WRAPPER(void, GOMP_critical_name_end, (void *name)) {
  leave_section(name, THUNK, BOUND(GOMP_critical_name_end), (long)name, 0, 0);
}
BOUND_WRAPPER(void, __kmpc_critical, (long place, long id, void *name)) {
  enter_section(name, THUNK, BOUND(__kmpc_critical), place, id, (long)name, 0);
}
BOUND_WRAPPER(void, __kmpc_critical_with_hint, (long place, long id, void *name, long hint)) {
  enter_section(name, THUNK, BOUND(__kmpc_critical_with_hint), place, id, (long)name, hint);
}
BOUND_WRAPPER(void, __kmpc_end_critical, (long place, long id, void *name)) {
  leave_section(name, THUNK, BOUND(__kmpc_end_critical), place, id, (long)name);
}

// A program may have millions of locks, so those are tried first, with the runtime's function for that.
typedef int trying(void *lock);

static inline void set_lock(void *lock, void *original, trying *try) {
  if (!try(lock)) await_lock(lock, NULL, original, (long)lock, 0, 0, 0);
}

#ifdef HPCIMB_SHARED

struct pair_search {
  const void *set;
  const char *set_name, *try_name;
  void *try; // the result
};

// The caller may be bound to another tool, or to an older version with other locks. Then there is no such function.
static int find_try(struct dl_phdr_info *module, size_t size, void *search) {
  struct pair_search *s = search;
  (void)size;
  if (!module_holds(module, s->set)) return 0;
  struct dynamic d = dynamic_of(module);
  if (dynamic_function(&d, s->set_name) == s->set && dynamic_function(&d, "omp_get_schedule"))
    s->try = dynamic_function(&d, s->try_name);
  return 1;
}

#define NO_TRY ((void *)1) // as a thunk's memo

// The first call passes untouched, since the loader may bind it only then.
static __attribute__((noinline)) void set_unrecorded(struct thunk *k, void *lock, const char *set, const char *try) {
  ((void (*)(void *))k->target)(lock);
  if (k->memo) return;
  struct pair_search search = {k->target, set, try, NULL};
  if (calls_wanted) dl_iterate_phdr(find_try, &search);
  __atomic_store_n(&k->memo, search.try ? search.try : NO_TRY, __ATOMIC_RELEASE);
}

#define SETS(set, try)                                                                   \
  BOUND_WRAPPER(void, set, (void *lock)) {                                               \
    void *memo = __atomic_load_n(&THUNK->memo, __ATOMIC_ACQUIRE);                        \
    if ((uintptr_t)memo > (uintptr_t)NO_TRY) set_lock(lock, BOUND(set), (trying *)memo); \
    else set_unrecorded(THUNK, lock, #set, #try);                                        \
  }

#else

#define SETS(set, try)                        \
  __attribute__((weak)) trying try;           \
  BOUND_WRAPPER(void, set, (void *lock)) {    \
    if (try) set_lock(lock, BOUND(set), try); \
    else BOUND(set)(lock);                    \
  }

#endif

#define LOCK(kind)                                                  \
  SETS(omp_set_##kind, omp_test_##kind)                             \
  BOUND_WRAPPER(void, omp_unset_##kind, (void *lock)) {             \
    unlock(lock, THUNK, BOUND(omp_unset_##kind), (long)lock, 0, 0); \
  }
LOCK(lock)
LOCK(nest_lock)
LOCK(lock_) // Fortran's
LOCK(nest_lock_)
