// One of two threads has more to do, and does all of it in the standard library's templates.
#include <algorithm>
#include <barrier>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "waits.h"

static std::barrier barrier(2);

__attribute__((noinline)) void order(std::vector<unsigned> &keys, double seconds) {
  std::minstd_rand random;
  for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + seconds; seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;) {
    std::shuffle(keys.begin(), keys.end(), random);
    std::sort(keys.begin(), keys.end());
  }
}

static void steps(double seconds) {
  std::vector<unsigned> keys(10000);
  std::iota(keys.begin(), keys.end(), 0);
  for (int step = 0; step < 5; step++) order(keys, seconds), barrier.arrive_and_wait();
}

int main() {
  std::jthread light(steps, spell / 6), heavy(steps, spell);
}
