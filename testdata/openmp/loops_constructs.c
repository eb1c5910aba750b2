// Every form of loop that the agent stands in for, in C or C++. The output does not depend on timing.
// As a library it runs them all in a constructor, while the loader's lock is held.
#include <omp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE __attribute__((noinline)) static unsigned long long
#define PRAGMA(text) _Pragma(#text)

static volatile int hundred = 100, none = 0;
typedef unsigned long long ull;

#define SUM(name, clauses, head)                       \
  CASE name(void) {                                    \
    ull sum = 0;                                       \
    int n = hundred;                                   \
    (void)n;                                           \
    PRAGMA(omp parallel for reduction(+ : sum) clauses) \
    for head sum += (ull)i * (ull)i;                   \
    return sum;                                        \
  }

SUM(blocks, schedule(static), (int i = 0; i < n; i++))
SUM(dealt, schedule(static, 3), (int i = 0; i < n; i++))
SUM(strided, schedule(dynamic, 4), (int i = 5; i < n; i += 3))
SUM(monotonic, schedule(monotonic : dynamic), (int i = 0; i < n; i++))
SUM(guided, schedule(guided, 2), (long i = -50; i <= n; i++))
SUM(at_runtime, schedule(runtime), (int i = 0; i < n; i++))
SUM(automatic, schedule(auto), (int i = 0; i < n; i++))
SUM(descending, schedule(dynamic, 7), (int i = n; i > -n; i -= 2))
SUM(narrow_down, schedule(dynamic, 7), (unsigned i = (unsigned)n; i > 0; i--))
SUM(huge, schedule(dynamic, 7), (ull i = -(ull)n - 9; i < -9ull; i++))
SUM(wide_down, schedule(guided), (ull i = (ull)n * 3; i > 2; i -= 3))
SUM(zero_trip, schedule(dynamic), (int i = 0; i < none; i++))
SUM(one_trip, schedule(static), (int i = 99; i < n; i++))

CASE combined(void) {
  static int squares[64];
#pragma omp parallel for schedule(dynamic, 5)
  for (int i = 0; i < 64; i++) squares[i] = i * i;
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 64; i++) squares[i] += i;
  ull sum = 0;
  for (int i = 0; i < 64; i++) sum += (ull)squares[i];
  return sum;
}

CASE collapsed(void) {
  ull sum = 0;
  int n = hundred, last = 0;
#pragma omp parallel for collapse(2) schedule(monotonic : dynamic, 9) reduction(+ : sum) lastprivate(last)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 7; j++) sum += (ull)(last = i * j);
  return sum + (ull)last;
}

CASE ordered(void) {
  ull hash = 0;
  int n = hundred / 5;
#pragma omp parallel for ordered schedule(dynamic, 2)
  for (int i = 0; i < n; i++) {
#pragma omp ordered
    hash = hash * 31 + (ull)i;
  }
  return hash;
}

CASE doacross(void) {
  ull chain[20] = {1};
#pragma omp parallel for ordered(1) schedule(static, 4)
  for (int i = 1; i < 20; i++) {
#pragma omp ordered depend(sink : i - 1)
    chain[i] = chain[i - 1] * 3 + (ull)i;
#pragma omp ordered depend(source)
  }
  return chain[19];
}

static ull shared;

__attribute__((noinline)) static void orphan(void) {
#pragma omp for schedule(dynamic, 3) nowait
  for (int i = 0; i < hundred; i++) __atomic_fetch_add(&shared, (ull)i, __ATOMIC_RELAXED);
}

CASE orphaned(void) {
  orphan();
#pragma omp parallel
  {
    orphan();
    orphan();
#pragma omp barrier
#pragma omp single
    shared *= 3;
#pragma omp sections
    {
#pragma omp section
      __atomic_fetch_add(&shared, 1, __ATOMIC_RELAXED);
#pragma omp section
      __atomic_fetch_add(&shared, 2, __ATOMIC_RELAXED);
    }
  }
  return shared;
}

CASE nested(void) {
  ull sum = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel for schedule(dynamic) reduction(+ : sum) num_threads(2)
  for (int i = 0; i < 4; i++) {
#pragma omp parallel for schedule(dynamic, 10) reduction(+ : sum) num_threads(2) if (i % 2)
    for (int j = 0; j < hundred; j++) sum += (ull)(i * j);
  }
  return sum;
}

CASE task_reduction(void) {
  ull sum = 0;
#pragma omp parallel
#pragma omp for schedule(dynamic, 10) reduction(task, + : sum)
  for (int i = 0; i < hundred; i++) sum += (ull)i;
  return sum;
}

CASE cancelled(void) {
  int found = 0;
#pragma omp parallel
#pragma omp for schedule(dynamic)
  for (int i = 0; i < hundred; i++) {
    if (i == 30) {
      found = i;
#pragma omp cancel for
    }
#pragma omp cancellation point for
  }
  return (ull)found;
}

// libgomp's threads do not survive a fork, so the child works alone.
CASE forked(void) {
  int status = -1;
  fflush(stdout);
  if (!fork()) shared = 0, orphan(), _exit(shared % 251);
  wait(&status);
  return (ull)status;
}

#define SHOW(name) printf(#name " %llu\n", name())

#ifdef LIBRARY
__attribute__((constructor)) static void run(void) {
#else
int main(void) {
#endif
  SHOW(blocks), SHOW(dealt), SHOW(strided), SHOW(monotonic), SHOW(guided), SHOW(at_runtime), SHOW(automatic);
  SHOW(descending), SHOW(narrow_down), SHOW(huge), SHOW(wide_down), SHOW(zero_trip), SHOW(one_trip);
  SHOW(combined), SHOW(collapsed), SHOW(ordered), SHOW(doacross), SHOW(orphaned), SHOW(nested), SHOW(task_reduction);
#ifndef LIBRARY
  SHOW(forked);
#endif
  SHOW(cancelled);
}
