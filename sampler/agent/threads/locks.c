// Mutexes and read-write locks. A look at the lock's word tells whether a call may have to wait, and if not the wrapper
// jumps to the original. glibc keeps these fields in place for the sake of static initialisers.
#include "threads/locks.h"

#include <linux/futex.h>

#include "core/feature.h"
#include "threads/recorder.h"
#include "threads/waiters.h"
#include "wrap/wrap.h"

struct waiters waiters[1 << WAITERS_BITS] BULK;
_Atomic bool some_have_waited;

enum { // in a mutex's kind
  MUTEX_TYPE = 3,
  MUTEX_ROBUST = 16,
  MUTEX_INHERITS = 32,
  MUTEX_SHARED = 128,
  MUTEX_CEILING_SHIFT = 19, // in its word: a priority, which is there whether or not it is held
};
enum { RWLOCK_WRITER = 2, RWLOCK_READER = 8, RWLOCK_SLEEPERS = 2 }; // in its word of readers, and in those of sleepers

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

// The word of these holds the number of the owner.
static bool has_owner_in_word(pthread_mutex_t *m) { return PEEK(m->__data.__kind) & (MUTEX_ROBUST | MUTEX_INHERITS); }

static unsigned mutex_state(pthread_mutex_t *m) {
  return (unsigned)PEEK(m->__data.__lock) % (1u << MUTEX_CEILING_SHIFT); // 1 if held, 2 if others may wait
}

static bool is_held_by_another(pthread_mutex_t *m) {
  bool held = has_owner_in_word(m) ? PEEK(m->__data.__lock) & FUTEX_TID_MASK : mutex_state(m);
  return held && self && PEEK(m->__data.__owner) != self->tid;
}

static bool is_shared(pthread_mutex_t *m) { return PEEK(m->__data.__kind) & MUTEX_SHARED; }

static inline bool is_awaited(pthread_mutex_t *m) {
  if (__builtin_expect(!is_shared(m), 1)) return has_waiters(m);
  return has_owner_in_word(m) ? (unsigned)PEEK(m->__data.__lock) & FUTEX_WAITERS : mutex_state(m) > 1;
}

static bool stays_held(pthread_mutex_t *m) {
  return (PEEK(m->__data.__kind) & MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE && PEEK(m->__data.__count) > 1;
}

// The originals take a lock, and at most a clock and a time.
typedef int locking(void *lock, long, long);

static __attribute__((noinline)) int await_lock(void *lock, long a, long b, void *original, bool shared) {
  struct thread_recorder *r = CALL_ENTER(KIND_LOCK, object_at(lock, shared), original);
  if (r) waiters_add(lock);
  int error = ((locking *)original)(lock, a, b);
  if (r) waiters_remove(lock);
  call_leave(r, kind_by_error(KIND_LOCK, error));
  return error;
}

static __attribute__((noinline)) int lock_held_mutex(pthread_mutex_t *m, long a, long b, void *original) {
  return is_held_by_another(m) ? await_lock(m, a, b, original, is_shared(m)) : ((locking *)original)(m, a, b);
}

// The lock may be freed as soon as it is released.
static __attribute__((noinline)) int hand_over(void *lock, void *original, bool shared) {
  struct thread_recorder *r = CALL_ENTER(KIND_UNLOCK, object_at(lock, shared), original);
  int error = ((int (*)(void *))original)(lock);
  call_leave(r, error ? KIND_UNKNOWN : KIND_UNLOCK);
  return error;
}

void mutex_note_release(pthread_mutex_t *m, const void *function, struct caller caller) {
  if (!is_awaited(m) || stays_held(m)) return;
  call_leave(call_enter(KIND_UNLOCK, object_at(m, is_shared(m)), function, caller), KIND_UNLOCK);
}

static inline int mutex_lock(pthread_mutex_t *m, long a, long b, void *original) {
  return __builtin_expect(PEEK(m->__data.__lock), 0) ? lock_held_mutex(m, a, b, original)
                                                     : ((locking *)original)(m, a, b);
}

static inline int mutex_unlock(pthread_mutex_t *m, int (*original)(pthread_mutex_t *)) {
  return __builtin_expect(is_awaited(m), 0) && !stays_held(m) ? hand_over(m, (void *)original, is_shared(m))
                                                              : original(m);
}

WRAPPER(int, pthread_mutex_lock, (pthread_mutex_t * m)) { return mutex_lock(m, 0, 0, REAL(pthread_mutex_lock)); }
WRAPPER(int, pthread_mutex_unlock, (pthread_mutex_t * m)) { return mutex_unlock(m, REAL(pthread_mutex_unlock)); }
WRAPPER(int, pthread_mutex_timedlock, (pthread_mutex_t * m, long time)) {
  return mutex_lock(m, time, 0, REAL(pthread_mutex_timedlock));
}
ALSO_SINCE("2.34", pthread_mutex_timedlock)

// C11's mutex is the same thing.
SLOT_WRAPPER(int, mtx_lock, (pthread_mutex_t * m)) { return mutex_lock(m, 0, 0, REAL(mtx_lock)); }
SLOT_WRAPPER(int, mtx_timedlock, (pthread_mutex_t * m, long time)) {
  return mutex_lock(m, time, 0, REAL(mtx_timedlock));
}
SLOT_WRAPPER(int, mtx_unlock, (pthread_mutex_t * m)) { return mutex_unlock(m, REAL(mtx_unlock)); }

static inline int rwlock_lock(pthread_rwlock_t *l, long a, long b, void *original, bool writes) {
  unsigned word = PEEK(l->__data.__readers);
  bool held = word & RWLOCK_WRITER || (writes && word >= RWLOCK_READER);
  return held ? await_lock(l, a, b, original, l->__data.__shared) : ((locking *)original)(l, a, b);
}

#define RWLOCK(name, writes)                                                    \
  WRAPPER(int, pthread_rwlock_##name, (pthread_rwlock_t * l)) {                 \
    return rwlock_lock(l, 0, 0, REAL(pthread_rwlock_##name), writes);           \
  }                                                                             \
  ALSO_SINCE("2.34", pthread_rwlock_##name)                                     \
  WRAPPER(int, pthread_rwlock_timed##name, (pthread_rwlock_t * l, long time)) { \
    return rwlock_lock(l, time, 0, REAL(pthread_rwlock_timed##name), writes);   \
  }                                                                             \
  ALSO_SINCE("2.34", pthread_rwlock_timed##name)
RWLOCK(rdlock, false)
RWLOCK(wrlock, true)

WRAPPER(int, pthread_rwlock_unlock, (pthread_rwlock_t * l)) {
  bool shared = l->__data.__shared;
  bool awaited = shared ? (PEEK(l->__data.__wrphase_futex) | PEEK(l->__data.__writers_futex)) & RWLOCK_SLEEPERS
                        : has_waiters(l);
  return awaited ? hand_over(l, REAL(pthread_rwlock_unlock), shared) : REAL(pthread_rwlock_unlock)(l);
}
ALSO_SINCE("2.34", pthread_rwlock_unlock)

#if MAY_WRAP_SINCE(30)
SLOT_WRAPPER(int, pthread_mutex_clocklock, (pthread_mutex_t * m, long clock, long time)) {
  return mutex_lock(m, clock, time, REAL(pthread_mutex_clocklock));
}
SLOT_WRAPPER(int, pthread_rwlock_clockrdlock, (pthread_rwlock_t * l, long clock, long time)) {
  return rwlock_lock(l, clock, time, REAL(pthread_rwlock_clockrdlock), false);
}
SLOT_WRAPPER(int, pthread_rwlock_clockwrlock, (pthread_rwlock_t * l, long clock, long time)) {
  return rwlock_lock(l, clock, time, REAL(pthread_rwlock_clockwrlock), true);
}
#endif

static void forget_waiters(struct thread *t, bool forked) {
  (void)t;
  if (!forked || !some_have_waited) return;
  for (size_t i = 0; i < COUNT(waiters); i++)
    if (waiters[i].sum) waiters[i].sum = 0;
}

FEATURE(locks, .thread_start = forget_waiters);
