// One thread works while another waits for it, in each way that C++20 offers.
#include <atomic>
#include <barrier>
#include <condition_variable>
#include <future>
#include <latch>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <thread>

#include "waits.h"

// Rust's standard library has a namespace of this name.
namespace core {
BURNER(refine)
}

static std::barrier barrier(2);
static std::latch latch(1);
static std::binary_semaphore semaphore(0);
static std::atomic<int> raised;
static std::promise<void> promise;
static std::mutex mutex;
static std::shared_mutex shared;
static std::condition_variable condition;
static bool signalled;

WAIT by_barrier() { barrier.arrive_and_wait(); NO_TAIL_CALL(); }
WAIT by_latch() { latch.wait(); NO_TAIL_CALL(); }
WAIT by_semaphore() { semaphore.acquire(); NO_TAIL_CALL(); }
WAIT by_atomic() { raised.wait(0); NO_TAIL_CALL(); }
WAIT by_future() { promise.get_future().get(); NO_TAIL_CALL(); }
WAIT by_mutex() { std::lock_guard guard(mutex); }
WAIT by_reading() { std::shared_lock guard(shared); }
WAIT by_join(std::thread &thread) { thread.join(); NO_TAIL_CALL(); }
WAIT by_condition() {
  std::unique_lock guard(mutex);
  condition.wait(guard, [] { return signalled; });
}

static void worker() {
  core::refine(spell), barrier.arrive_and_wait();
  core::refine(spell), latch.count_down();
  core::refine(spell), semaphore.release();
  core::refine(spell), raised = 1, raised.notify_all();
  core::refine(spell), promise.set_value();
  mutex.lock(), barrier.arrive_and_wait(), core::refine(spell), mutex.unlock();
  shared.lock(), barrier.arrive_and_wait(), core::refine(spell), shared.unlock();
  core::refine(spell), mutex.lock(), signalled = true, mutex.unlock(), condition.notify_all();
  core::refine(spell);
  NO_TAIL_CALL();
}

int main() {
  std::thread thread(worker);
  by_barrier(), by_latch(), by_semaphore(), by_atomic(), by_future();
  barrier.arrive_and_wait(), by_mutex();
  barrier.arrive_and_wait(), by_reading();
  by_condition(), by_join(thread);
}
