// The forms of OpenMP region. `regions NAME` runs the function NAME, in which kernel takes
// 0.2 s of CPU time in all, and prints what it computed. As a library, it is a plug-in.
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "burn.h"

BURNER(kernel)

#define FORM(name) __attribute__((noinline)) long name(void)

static inline __attribute__((always_inline)) long one_after(double seconds) {
  kernel(seconds);
  return 1;
}

FORM(plain) {
  long sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += one_after(0.1);
  return sum;
}

FORM(dynamic_loop) {
  long sum = 0;
#pragma omp parallel for num_threads(2) schedule(dynamic)
  for (int i = 1; i <= 10; i++) __atomic_add_fetch(&sum, i * one_after(0.02), __ATOMIC_RELAXED);
  return sum;
}

FORM(sections) {
  long a = 0, b = 0;
#pragma omp parallel sections num_threads(2)
  {
#pragma omp section
    a = 3 * one_after(0.1);
#pragma omp section
    b = 4 * one_after(0.1);
  }
  return a + b;
}

FORM(inner) {
  long sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += one_after(0.05);
  return sum;
}

FORM(nested) {
  long sum = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += inner();
  return sum;
}

FORM(task_reduction) {
  long sum = 0;
#pragma omp parallel num_threads(2) reduction(task, + : sum)
#pragma omp single
  for (int i = 1; i <= 10; i++) {
#pragma omp task in_reduction(+ : sum)
    sum += i * one_after(0.02);
  }
  return sum;
}

#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f) \
  TEN(f, 10) TEN(f, 11) TEN(f, 12) TEN(f, 13) TEN(f, 14) TEN(f, 15) TEN(f, 16) TEN(f, 17) TEN(f, 18) TEN(f, 19)
#define DECLARE(n) volatile long v##n = n;
#define SQUARE(n) +v##n * n // is largest when each variable arrives in its own place

// libomp passes each shared variable as an argument of its own.
FORM(many_shared) {
  long sum = 0;
  HUNDRED(DECLARE)
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += one_after(0.1) * (HUNDRED(SQUARE));
  return sum;
}

int main(int argc, char **argv) {
#define ENTRY(name) {#name, name}
  static const struct {
    const char *name;
    long (*run)(void);
  } forms[] = {ENTRY(plain), ENTRY(dynamic_loop), ENTRY(sections),
               ENTRY(nested), ENTRY(task_reduction), ENTRY(many_shared)};
  for (size_t i = 0; argc == 2 && i < sizeof forms / sizeof *forms; i++)
    if (!strcmp(argv[1], forms[i].name)) return printf("%ld\n", forms[i].run()) < 0;
  return 2;
}
