// Uneven work on two threads of oneTBB. The bodies are inlined into its templates.
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "waits.h"

// both calls a body with 0 on the calling thread, and with 1 on another.
template <class Body> static void both(Body body) {
  std::atomic<int> arrived{0};
  tbb::parallel_for(0, 2, [&](int) {
    for (arrived++; arrived < 2;) std::this_thread::yield();
    body(tbb::this_task_arena::current_thread_index());
  }, tbb::simple_partitioner());
}

WAIT by_mutex() {
  tbb::mutex mutex;
  both([&](int) {
    tbb::mutex::scoped_lock guard(mutex);
    // Even on a shared core, the other thread then gets through its spinning and sleeps.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    free_cells(spell);
  });
}

WAIT by_loop_end() { both([](int thread) { burn(thread * 4 * spell); }); NO_TAIL_CALL(); }

int main() {
  tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
  tbb::task_arena(2).execute([] { by_loop_end(), by_mutex(), free_cells(spell); });
}
