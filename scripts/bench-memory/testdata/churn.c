// Replaces blocks of 16 to 136 bytes, ten calls deep, and prints the ns that one malloc and one free take.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *volatile blocks[1024];

static __attribute__((noinline)) void churn(long count, int depth) {
  if (depth) churn(count, depth - 1);
  for (long i = 0; !depth && i < count; i++) free(blocks[i % 1024]), blocks[i % 1024] = malloc(16 + (size_t)i % 16 * 8);
  __asm__ volatile("");
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec * 1e9 + (double)t.tv_nsec;
}

int main(int count, char **words) {
  long pairs = count > 1 ? atol(words[1]) : 1;
  double start = now();
  churn(pairs, 10);
  printf("ns: %f\n", (now() - start) / (double)pairs);
}
