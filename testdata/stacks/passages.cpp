// Spends CPU time in each kind of place from which a stack is hard to unwind. The argument is the
// library built from plugin.c. With LD_BIND_NOT set, every call through the PLT is bound anew.
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <ucontext.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "stacks.h"

const double EACH = 0.12; // seconds

extern "C" {
FRAME void thrower(int depth) {
  std::string cleaned(100, 'x');
  if (depth > 0) thrower(depth - 1);
  if (depth == 0) throw std::runtime_error(cleaned);
}

FRAME void exceptions() {
  REPEAT(EACH, 10) try { thrower(5); } catch (const std::exception &) {}
}

FRAME void inner_handler(int) { burn(EACH / 2); }
FRAME void outer_handler(int) { raise(SIGUSR2), burn(EACH / 2); }
FRAME void empty_handler(int) {}

FRAME void signals() {
  static char room[1 << 16];
  stack_t stack = {room, 0, sizeof room};
  struct sigaction action = {};
  action.sa_handler = inner_handler, action.sa_flags = SA_ONSTACK;
  sigaltstack(&stack, nullptr), sigaction(SIGUSR2, &action, nullptr);
  signal(SIGUSR1, outer_handler), raise(SIGUSR1);
  signal(SIGUSR1, empty_handler);
  REPEAT(EACH, 100) raise(SIGUSR1);
}

FRAME void vdso() { REPEAT(EACH, 1000) seconds_of(CLOCK_MONOTONIC); }

FRAME void coroutine() { burn(EACH); }

FRAME void coroutines() {
  static char room[1 << 16];
  static ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = {room, 0, sizeof room}, there.uc_link = &here;
  makecontext(&there, coroutine, 0);
  swapcontext(&here, &there);
}

FRAME void lazy_binding() {
  volatile int sum = 0;
  REPEAT(EACH, 1000) sum = sum + rand();
}

FRAME void realigned(int size) {
  alignas(64) char aligned[64];
  __asm__ volatile("" : : "r"(aligned), "r"(alloca(size)) : "memory");
  burn(EACH);
}

FRAME void loading(const char *path) {
  void *library = dlopen(path, RTLD_LAZY);
  if (!library || dlclose(library)) exit(1);
}

FRAME void at_exit() { burn(EACH); }
}

int main(int argc, char **argv) {
  exceptions(), signals(), vdso(), coroutines(), lazy_binding(), realigned(argc), loading(argv[1]);
  return atexit(at_exit);
}
