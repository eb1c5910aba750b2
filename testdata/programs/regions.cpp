// A scope guard that an exception leaves, in a class that a header could hold.
#include <ctime>
#include <string>

#include "hpcimb.h"

struct Guarded {
  hpcimb::scoped_region region{"member"};
};

static __attribute__((noinline)) void fail(const std::string &name) {
  HPCIMB_REGION(name);
  for (std::clock_t end = std::clock() + CLOCKS_PER_SEC / 50; std::clock() < end;) {}
  throw 1;
}

int main() {
  for (int i = 0; i < 5; i++) {
    try {
      fail("thrown");
    } catch (int) {
      Guarded guarded;
    }
  }
}
