// Two labelled kernels in a region. With an argument, "relax" is that many times as long.
#include <Kokkos_Core.hpp>
#include <cstdlib>

int main(int argc, char **argv) {
  Kokkos::initialize(argc, argv);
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
