// The waits of C++'s library, each of which a thread of its own ends.
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#include "asleep.h"

template <class Wake, class Wait> static void meet(Wake wake, Wait wait) {
  std::thread other([&] {
    await_sleep_of(getpid());
    wake();
  });
  wait();
  other.join();
}

int main() {
  usleep(20000); // a briefer process leaves no file
  std::promise<int> promise;
  auto future = promise.get_future();
  meet([&] { promise.set_value(1); }, [&] { future.get(); });

  std::atomic<int> flag{0};
  meet([&] { flag = 1, flag.notify_one(); }, [&] { flag.wait(0); });

  std::mutex mutex;
  std::condition_variable condition;
  std::unique_lock lock(mutex);
  meet([&] { condition.notify_one(); }, [&] { condition.wait_for(lock, std::chrono::minutes(1)); });
}
