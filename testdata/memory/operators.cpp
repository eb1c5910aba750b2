// Every operator new and delete. As a library it is opened by a C program.
#include <cstdint>
#include <cstdio>
#include <new>
#include <vector>

static void *volatile kept;
static volatile size_t huge = SIZE_MAX / 4;
constexpr std::align_val_t wide{64};
using std::nothrow;

static void *keep(void *block) {
  kept = block;
  return block;
}

#define CASE(name, ...) \
  extern "C" __attribute__((noinline)) void name() { __VA_ARGS__; asm volatile(""); }

// Each frees six blocks of 640 bytes, and leaks four.
#define FORMS(NEW, DELETE)                                                                          \
  DELETE(keep(NEW(640))), DELETE(keep(NEW(640)), 640), DELETE(keep(NEW(640, nothrow)), nothrow);    \
  DELETE(keep(NEW(640, wide)), wide), DELETE(keep(NEW(640, wide)), 640, wide);                      \
  DELETE(keep(NEW(640, wide, nothrow)), wide, nothrow);                                             \
  keep(NEW(640)), keep(NEW(640, nothrow)), keep(NEW(640, wide)), keep(NEW(640, wide, nothrow))
CASE(single, FORMS(operator new, operator delete))
CASE(array, FORMS(operator new[], operator delete[]))
CASE(container, kept = new std::vector<char>(7000))

static int handled;

extern "C" int run() {
  try {
    std::set_new_handler([] { handled++, std::set_new_handler(nullptr); });
    kept = operator new[](huge);
    return 1;
  } catch (const std::bad_alloc &) {
  }
  if (handled != 1 || operator new(huge, nothrow) || operator new[](huge, wide, nothrow)) return 2;
  single(), array(), container();
  return std::puts("OK") < 0;
}

int main() { return run(); }
