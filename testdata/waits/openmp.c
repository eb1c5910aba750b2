// One thread works while the first waits for it, in each way that OpenMP offers.
#include <omp.h>
#include <stdatomic.h>

#include "waits.h"

static omp_lock_t lock;
static atomic_int stage;

BURNER(task_in_barrier)

static void reach(int wanted) { while (stage < wanted) {} }

WAIT by_critical(void) {
#pragma omp critical
  NO_TAIL_CALL();
  NO_TAIL_CALL();
}

WAIT by_lock(void) { omp_set_lock(&lock); NO_TAIL_CALL(); }

WAIT by_barrier(void) {
#pragma omp barrier
  NO_TAIL_CALL();
}

WAIT by_taskwait(void) {
#pragma omp taskwait
  NO_TAIL_CALL();
}

static void first(void) {
  reach(1), by_critical();
  reach(2), by_lock(), omp_unset_lock(&lock);
  by_barrier();
#pragma omp task
  atomic_store(&stage, 3), task_in_barrier(spell);
  reach(3), by_taskwait();
}

static void second(void) {
#pragma omp critical
  atomic_store(&stage, 1), free_cells(spell);
  omp_set_lock(&lock), atomic_store(&stage, 2), free_cells(spell), omp_unset_lock(&lock);
  free_cells(spell);
#pragma omp barrier
}

WAIT by_join(void) {
#pragma omp parallel num_threads(2)
  free_cells(omp_get_thread_num() * spell);
  NO_TAIL_CALL();
}

int main(void) {
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) first();
    else second();
  }
  by_join();
  return 0;
}
