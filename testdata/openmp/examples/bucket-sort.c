// A bucket sort whose buckets are equally wide, although most keys are small.
//
//   OMP_SCHEDULE=static ./bucket-sort [KEYS]
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUCKETS = 256 };

static size_t start[BUCKETS + 1]; // where each bucket begins among the sorted keys

// The cube of a number that is spread evenly between 0 and 1, scaled to 32 bits.
static uint32_t key(size_t i) {
  double even = (double)(i * 0x9e3779b97f4a7c15u >> 32) / 0x1p32;
  return (uint32_t)(even * even * even * 0x1p32);
}

static int bucket_of(uint32_t key) { return key >> 24; }

// Puts each key into its bucket, and returns the sum of all.
static uint64_t scatter(uint32_t *keys, size_t count) {
  size_t filled[BUCKETS] = {0};
  uint64_t sum = 0;
  for (size_t i = 0; i < count; i++) start[bucket_of(key(i)) + 1]++;
  for (int b = 0; b < BUCKETS; b++) start[b + 1] += start[b];
  for (size_t i = 0; i < count; i++) {
    int b = bucket_of(key(i));
    sum += keys[start[b] + filled[b]++] = key(i);
  }
  return sum;
}

static int compare(const void *a, const void *b) {
  uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
  return (x > y) - (x < y);
}

static void sort_buckets(uint32_t *keys) {
#pragma omp parallel for schedule(runtime)
  for (int b = 0; b < BUCKETS; b++) qsort(keys + start[b], start[b + 1] - start[b], sizeof *keys, compare);
}

static int is_sorted(const uint32_t *keys, size_t count, uint64_t sum) {
  for (size_t i = 0; i < count; i++) {
    if (i > 0 && keys[i - 1] > keys[i]) return 0;
    sum -= keys[i];
  }
  return sum == 0;
}

int main(int argc, char **argv) {
  size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 24000000;
  uint32_t *keys = calloc(count, sizeof *keys);
  if (!count || !keys) return fputs("usage: bucket-sort [KEYS]\n", stderr), 2;
  uint64_t sum = scatter(keys, count);

  double began = omp_get_wtime();
  sort_buckets(keys);
  double seconds = omp_get_wtime() - began;

  if (!is_sorted(keys, count, sum)) return fputs("the keys are not sorted\n", stderr), 1;
  printf("%.3f s to sort %zu keys\n", seconds, count);
  free(keys);
  return 0;
}
