// Two std::threads with uneven work in a member of a template, and a main thread that only joins them.
#include <thread>

#include "burn.h"

namespace mesh {
template <typename Real> struct Patch {
  Real cost;
  __attribute__((noinline)) void refine() const { burn(cost); }
};
} // namespace mesh

int main() {
  auto work = [](double cost) {
    mesh::Patch<double>{cost}.refine();
    NO_TAIL_CALL();
  };
  std::thread heavy(work, 0.4), light(work, 0.1);
  heavy.join();
  light.join();
}
