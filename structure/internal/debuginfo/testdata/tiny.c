/* Small enough to fuzz, with an inlined call in two ranges. */
int work(int);

static inline int twice(int n) { return work(n) > 3 ? work(n + 1) : n; }

int outer(int n) {
  int sum = 0;
  while (n-- > 0) sum += twice(n);
  return sum;
}
