// Every function of C's allocator, each in a function of its own with a size of its own.
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile kept, *volatile until_exit, *volatile until_destructor;
static volatile size_t huge = SIZE_MAX / 2;
static const char *volatile word = "123456789";

#define CASE(name, ...) \
  static __attribute__((noinline)) void name(void) { __VA_ARGS__; __asm__ volatile(""); }

CASE(by_malloc, kept = malloc(1001))
CASE(by_calloc, kept = calloc(2, 501))
CASE(by_realloc, kept = malloc(3), kept = realloc(kept, 100003))
CASE(by_failed_realloc, kept = malloc(1004); if (realloc(kept, huge)) abort())
CASE(by_zero_realloc, kept = malloc(1005), kept = realloc(kept, 0))
CASE(by_reallocarray, kept = reallocarray(NULL, 2, 503); if (reallocarray(kept, huge, 4)) abort())
CASE(by_posix_memalign, void *p; if (posix_memalign(&p, 256, 1007) || (uintptr_t)p % 256) abort(); kept = p)
CASE(by_aligned_alloc, kept = aligned_alloc(16, 1008))
CASE(by_memalign, kept = memalign(64, 1009))
CASE(by_valloc, kept = valloc(1010))
CASE(by_pvalloc, kept = pvalloc(1011))
CASE(by_strdup, kept = strdup(word))
CASE(for_exit, until_exit = malloc(1012))
CASE(for_destructor, until_destructor = malloc(1013))
CASE(for_thread, kept = malloc(1014))
CASE(early_hill, kept = malloc(3000000), free(kept))
CASE(summit, kept = malloc(5000000), free(kept))
CASE(late_hill, kept = malloc(4000000), free(kept))

static void on_exiting(void) { free(until_exit); }
static __attribute__((destructor)) void on_unloading(void) { free(until_destructor); }

static void *helper(void *block) {
  free(block);
  kept = malloc(1015);
  return NULL;
}

int main(void) {
  pthread_t thread;
  atexit(on_exiting);
  early_hill();
  by_malloc(), by_calloc(), by_realloc(), by_failed_realloc(), by_zero_realloc(), by_reallocarray();
  by_posix_memalign();
  by_aligned_alloc(), by_memalign(), by_valloc(), by_pvalloc(), by_strdup(), for_exit(), for_destructor(), for_thread();
  if (pthread_create(&thread, NULL, helper, kept) || pthread_join(thread, NULL)) return 1;
  summit();
  late_hill();
  puts("OK");
}
