// Computes in two threads, each while it handles an exception.
#include <iostream>
#include <thread>

#include "stacks.h"

BURNER(compute)

FRAME void member() {
  try {
    throw 0.1;
  } catch (double seconds) {
    compute(seconds);
  }
}

int main() {
  std::thread other(member);
  member();
  other.join();
  std::cout << "finished\n";
}
