// The calls that end in a barrier within a region.
#include "openmp/tasks.h"
#include "openmp/waits.h"
#include "wrap/wrap.h"

#define BARRIER(name)                                       \
  BOUND_WRAPPER(void, name, ()) {                           \
    loops_arrive(CALLER);                                   \
    struct task *task = tasks_barrier_enter();              \
    struct thread_recorder *r = BARRIER_ENTER(BOUND(name)); \
    BOUND(name)();                                          \
    runtime_leave(r, KIND_BARRIER, (void *)BOUND(name));    \
    tasks_barrier_leave(task);                              \
    loops_resume(true);                                     \
  }

// A barrier that is cancelled has not waited for all.
#define CANCELLABLE_BARRIER(name)                                                  \
  BOUND_WRAPPER(bool, name, ()) {                                                  \
    loops_arrive(CALLER);                                                          \
    struct task *task = tasks_barrier_enter();                                     \
    struct thread_recorder *r = BARRIER_ENTER(BOUND(name));                        \
    bool cancelled = BOUND(name)();                                                \
    runtime_leave(r, cancelled ? KIND_EXPIRE : KIND_BARRIER, (void *)BOUND(name)); \
    tasks_barrier_leave(task);                                                     \
    loops_resume(!cancelled);                                                      \
    return cancelled;                                                              \
  }

BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)
CANCELLABLE_BARRIER(GOMP_barrier_cancel)
CANCELLABLE_BARRIER(GOMP_loop_end_cancel)
CANCELLABLE_BARRIER(GOMP_sections_end_cancel)

// With copyprivate, the thread that runs the single construct gets no data, and meets the others' barrier at its end.
BOUND_WRAPPER(void *, GOMP_single_copy_start, ()) {
  loops_resume(false);
  struct task *task = tasks_copy_enter();
  struct thread_recorder *r = BARRIER_ENTER(BOUND(GOMP_single_copy_start));
  void *data = BOUND(GOMP_single_copy_start)();
  runtime_leave(r, data ? KIND_BARRIER : KIND_UNKNOWN, (void *)BOUND(GOMP_single_copy_start));
  tasks_copy_leave(task, data);
  return data;
}

BOUND_WRAPPER(void, GOMP_single_copy_end, (void *data)) {
  struct task *task = tasks_barrier_enter();
  struct thread_recorder *r = BARRIER_ENTER(BOUND(GOMP_single_copy_end));
  BOUND(GOMP_single_copy_end)(data);
  runtime_leave(r, KIND_BARRIER, (void *)BOUND(GOMP_single_copy_end));
  tasks_barrier_leave(task);
}

#define KMP_BARRIER(name, parameters, arguments)            \
  BOUND_WRAPPER(void, name, parameters) {                   \
    struct thread_recorder *r = BARRIER_ENTER(BOUND(name)); \
    BOUND(name) arguments;                                  \
    runtime_leave(r, KIND_BARRIER, (void *)BOUND(name));    \
  }
KMP_BARRIER(__kmpc_barrier, (void *place, int32_t id), (place, id))
KMP_BARRIER(__kmpc_copyprivate, (void *place, int32_t id, size_t size, void *data, void *copy, int32_t ran),
            (place, id, size, data, copy, ran))

BOUND_WRAPPER(int32_t, __kmpc_cancel_barrier, (void *place, int32_t id)) {
  struct thread_recorder *r = BARRIER_ENTER(BOUND(__kmpc_cancel_barrier));
  int32_t cancelled = BOUND(__kmpc_cancel_barrier)(place, id);
  runtime_leave(r, KIND_BARRIER, (void *)BOUND(__kmpc_cancel_barrier)); // it is cancelled only after all have come
  return cancelled;
}

// libomp reduces in one of three ways. By atomics or under a lock, the barrier is at the end, unless it is nowait. In a
// tree, which larger teams use, it is at the start, even if it is nowait. The result tells the tree from the others
// for all but its root, which is known by having combined values.
typedef void combiner(void *, void *);

static THREAD_LOCAL struct reduction {
  combiner *combine;
  bool in_tree;
} reduction;

static void combine_in_tree(void *sum, void *part) {
  reduction.in_tree = true;
  reduction.combine(sum, part);
}

#define REDUCES(name)                                                                                               \
  BOUND_WRAPPER(int32_t, name,                                                                                      \
                (void *place, int32_t id, int32_t count, size_t size, void *data, combiner *combine, void *lock)) { \
    struct thread_recorder *r = BARRIER_ENTER(BOUND(name));                                                         \
    if (!r) return BOUND(name)(place, id, count, size, data, combine, lock);                                        \
    reduction = (struct reduction){combine, false};                                                                 \
    int32_t way = BOUND(name)(place, id, count, size, data, combine ? combine_in_tree : NULL, lock);                \
    runtime_leave(r, !way || reduction.in_tree ? KIND_BARRIER : KIND_UNKNOWN, (void *)BOUND(name));                 \
    return way;                                                                                                     \
  }
REDUCES(__kmpc_reduce)
REDUCES(__kmpc_reduce_nowait)

BOUND_WRAPPER(void, __kmpc_end_reduce, (void *place, int32_t id, void *lock)) {
  struct thread_recorder *r = BARRIER_ENTER(BOUND(__kmpc_end_reduce));
  bool waits = !reduction.in_tree; // else it only lets the others go
  BOUND(__kmpc_end_reduce)(place, id, lock);
  runtime_leave(r, waits ? KIND_BARRIER : KIND_UNKNOWN, (void *)BOUND(__kmpc_end_reduce));
}
