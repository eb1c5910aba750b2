// A second unit, which shares templates with words.cpp and has unused code.
#include <numeric>
#include <vector>

#include "shared.h"

namespace relax {
static inline double mean(const std::vector<double> &grid, unsigned long i) {
  return (grid[i - 1] + grid[i + 1]) / 2;
}
}  // namespace relax

double sweep(std::vector<double> &grid, int steps) {
  auto update = [&](unsigned long i) { return shapes::area(relax::mean(grid, i), steps); };
  std::vector<double> next(grid);
  for (int step = 0; step < steps; step++) {
    for (unsigned long i = 1; i + 1 < grid.size(); i++) next[i] = update(i);
    grid.swap(next);
  }
  return std::accumulate(grid.begin(), grid.end(), 0.0);
}

double unused(std::vector<double> grid) {
  for (int i = 0; i < 99; i++) grid.insert(grid.begin(), i, relax::mean(grid, i));
  return grid.back();
}
