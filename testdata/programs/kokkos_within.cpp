// Stands for Kokkos 4 linked into a program: its setters of callbacks, and its questions to the environment.
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

struct Kokkos_Tools_ToolSettings {
  bool fences;
};

#define CALLBACK(name, ...)          \
  void (*name)(__VA_ARGS__);         \
  void set_##name##_callback(void (*callback)(__VA_ARGS__)) { name = callback; }
#define KERNEL(kind) \
  CALLBACK(begin_parallel_##kind, const char *, uint32_t, uint64_t *) CALLBACK(end_parallel_##kind, uint64_t)

namespace Kokkos::Tools {
namespace Experimental {
KERNEL(for)
KERNEL(reduce)
KERNEL(scan)
CALLBACK(push_region, const char *)
CALLBACK(pop_region, void)
CALLBACK(create_profile_section, const char *, uint32_t *)
CALLBACK(start_profile_section, uint32_t)
CALLBACK(stop_profile_section, uint32_t)
CALLBACK(request_tool_settings, uint32_t, Kokkos_Tools_ToolSettings *)
} // namespace Experimental
bool profileLibraryLoaded() { return Experimental::begin_parallel_for; }
} // namespace Kokkos::Tools

int main() {
  using namespace Kokkos::Tools::Experimental;
  const char *older = std::getenv("KOKKOS_PROFILE_LIBRARY"), *newer = std::getenv("KOKKOS_TOOLS_LIBS");
  if (!Kokkos::Tools::profileLibraryLoaded()) return 1;
  Kokkos_Tools_ToolSettings settings{true};
  request_tool_settings(1, &settings);
  uint32_t section;
  uint64_t kernel;
  create_profile_section("section", &section);
  start_profile_section(section);
  begin_parallel_scan("scan", 0, &kernel);
  usleep(20000);
  end_parallel_scan(kernel);
  stop_profile_section(section);
  std::printf("variables %d %d, fences %d\n", !!older, !!newer, settings.fences);
}
