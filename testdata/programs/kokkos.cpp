// Two labelled kernels in a region. With an argument, "relax" is that many times as long.
// OWN_TOOL and OWN_CALLBACK make it choose a tool, or set a callback, in its own code.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>

int main(int argc, char **argv) {
  if (std::getenv("OWN_CALLBACK"))
    Kokkos::Tools::Experimental::set_push_region_callback([](const char *name) { std::puts(name); });
  if (const char *tool = std::getenv("OWN_TOOL")) {
    std::string flag = std::string("--kokkos-tools-library=") + tool;
    char *words[] = {argv[0], &flag[0], nullptr};
    int count = 2;
    Kokkos::initialize(count, words);
  } else {
    Kokkos::initialize(argc, argv);
  }
  {
    const int times = 300 * (argc > 1 ? std::atoi(argv[1]) : 1);
    Kokkos::View<double *> x("x", 10000);
    double sum = 0;
    for (int step = 0; step < 20; step++) {
      Kokkos::Profiling::pushRegion("step");
      Kokkos::parallel_for("relax", 10000, KOKKOS_LAMBDA(int i) {
        for (int k = 0; k < times; k++) x(i) = x(i) / 1.0001 + 1;
      });
      Kokkos::parallel_reduce("norm", 10000, KOKKOS_LAMBDA(int i, double &part) { part += x(i); }, sum);
      Kokkos::Profiling::popRegion();
    }
  }
  Kokkos::finalize();
}
