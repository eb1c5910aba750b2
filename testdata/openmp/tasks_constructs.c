// Every construct that the recording of tasks touches, as C and as C++.
// The output must be the same traced and untraced.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>

static long total;

static void add(long n) {
#pragma omp atomic
  total += n;
}

static void show(const char *what) {
#pragma omp taskwait
  printf("%s %ld\n", what, total);
  total = 0;
}

// libomp 14 misaligns a task's data by itself.
#ifdef __clang__
enum { ALIGNMENT = 8 };
#else
enum { ALIGNMENT = 256 };
#endif

static void data(int length) {
  struct __attribute__((aligned(ALIGNMENT))) { long v[3]; } aligned = {{1, 2, 3}};
  struct { long v[3000]; } large = {{4}};
  long a = 5, b = 6, c = 7, d = 8;
  for (int i = 0; i < 300; i++) {
#pragma omp task firstprivate(aligned) if (i % 2)
    {
      volatile uintptr_t address = (uintptr_t)&aligned;
      add(aligned.v[2]++ + (long)(address % ALIGNMENT));
    }
#pragma omp task firstprivate(large) if (i % 3) priority(i % 4)
    add(large.v[0]++);
#pragma omp task mergeable
    add(a + b * c + d * i);
  }
#if !defined __clang__ && !defined __cplusplus
  long varying[length];
  varying[length - 1] = 9;
#pragma omp task firstprivate(varying)
  add(varying[length - 1]);
  varying[length - 1] = 0;
#endif
  add(length);
  show("data");
}

#ifdef __cplusplus
struct Object {
  Object *self;
  long value;
  explicit Object(long v) : self(this), value(v) {}
  Object(const Object &o) : self(this), value(o.value) { add(1000); }
  ~Object() { add(self == this ? 1 : 1000000); }
};

static void objects(void) {
  Object o(3);
  for (int i = 0; i < 200; i++) {
#pragma omp task firstprivate(o) if (i % 2)
    add(o.value++);
  }
#pragma omp taskloop firstprivate(o) num_tasks(7)
  for (int i = 0; i < 70; i++) add(o.value * i);
  show("objects");
}
#endif

static void taskloops(unsigned long long high) {
  long last = 0, sum = 0;
#pragma omp taskloop grainsize(3) lastprivate(last)
  for (long i = 1000; i > -50; i -= 7) add(last = i);
#pragma omp taskloop num_tasks(5) nogroup
  for (unsigned long long i = high; i < high + 40; i++) add((long)(i - high));
#pragma omp taskloop collapse(2) if (0) num_tasks(4)
  for (int i = 0; i < 9; i++)
    for (int j = 0; j < 5; j++) add(i * j);
#pragma omp taskloop reduction(+ : sum) num_tasks(6)
  for (int i = 0; i < 100; i++) sum += i;
#pragma omp taskloop
  for (unsigned long long i = high; i < high; i++) add(1);
#pragma omp taskgroup task_reduction(+ : sum)
  for (int i = 0; i < 20; i++) {
#pragma omp task in_reduction(+ : sum)
    sum += i;
  }
  add(last + sum);
  show("taskloops");
}

static void dependences(void) {
  long x = 1, y = 0;
  omp_depend_t object;
#pragma omp depobj(object) depend(inout : x)
  for (int i = 0; i < 20; i++) {
#pragma omp task depend(depobj : object) shared(x)
    x = x * 3 % 1009;
#pragma omp task depend(in : x) depend(mutexinoutset : y) shared(x, y)
    y += x;
  }
#pragma omp task depend(in : y) if (0) shared(y)
  add(y);
#pragma omp taskwait depend(in : x)
  add(x);
#pragma omp depobj(object) destroy
  show("dependences");
}

static void detached(void) {
  long x = 0, copied[2] = {3, 4};
  omp_event_handle_t early, late;
#pragma omp task detach(early) firstprivate(copied)
  {
    add(copied[1]);
    omp_fulfill_event(early);
  }
#pragma omp task detach(late) shared(x)
  x = 5;
  omp_fulfill_event(late);
#pragma omp taskwait
  add(x);
  show("detach");
}

static long tree(int depth) {
  long a = 0, b = 0;
  if (!depth) return 1 + omp_in_final();
#pragma omp task shared(a) untied final(depth < 3)
  {
#pragma omp taskyield
    a = tree(depth - 1);
  }
#pragma omp task shared(b) untied
  b = tree(depth - 1);
#pragma omp taskwait
  return a + b;
}

static void cancelled(void) {
#pragma omp taskgroup
  {
#pragma omp task if (0)
    {
#pragma omp cancel taskgroup
    }
    for (int i = 0; i < 10; i++) {
#pragma omp task
      add(1);
    }
  }
  show("cancel");
}

static void nested(int team) {
#pragma omp task
#pragma omp parallel num_threads(2) if (team > 1)
  {
#pragma omp single
    for (int i = 0; i < 10; i++) {
#pragma omp task
      add(i);
    }
  }
  show("nested");
}

static void barriers(void) {
  long sum = 0;
#pragma omp parallel reduction(task, + : sum)
  {
    int shared = 0;
#pragma omp single copyprivate(shared)
    {
      shared = 2;
#pragma omp task in_reduction(+ : sum)
      sum += 7;
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 10; i++) {
#pragma omp task
      add(i * shared);
    }
  }
  // libomp 14 now and then loses a task that follows a barrier in a region with a task reduction, so this is another.
#pragma omp parallel
  {
#pragma omp barrier
#pragma omp task
    add(1);
  }
  add(sum);
  show("barriers");
}

int main(int argc, char **argv) {
  (void)argv;
#pragma omp task
  add(1);
  show("outside");
#pragma omp parallel
#pragma omp single
  {
    data(argc + 9);
#ifdef __cplusplus
    objects();
#endif
    taskloops(~0ull - 100);
    dependences();
    if (omp_get_num_threads() > 1) detached();
    add(tree(12));
    show("untied");
    cancelled();
    nested(1), nested(2);
  }
  barriers();
}
