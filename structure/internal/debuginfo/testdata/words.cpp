// Inlines much of the standard library, lambdas and functions without linkage.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "shared.h"

namespace {
struct Counter {
  std::map<std::string, int> seen;
  void add(const std::string &word) { seen[word] += shapes::area(word.size(), 3); }
};
}  // namespace

double sweep(std::vector<double> &grid, int steps);

int main(int argc, char **argv) {
  Counter counter;
  std::vector<std::string> words(argv, argv + argc);
  std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a.size() < b.size(); });
  for (auto &word : words) counter.add(word);
  std::vector<double> grid(100 * argc, 1);
  std::printf("%zu %g\n", counter.seen.size(), sweep(grid, argc));
}
