// Multiplies matrices on the threads of OpenBLAS, then leaves them with nothing to do.
#include "waits.h"

void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *, double *,
            double *, int *);

enum { N = 800 };
static double a[N * N], b[N * N], c[N * N], one = 1;
static int n = N;

int main(void) {
  for (int i = 0; i < N * N; i++) a[i] = b[i] = i % 7;
  for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + 3 * spell; seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &one, c, &n);
  free_cells(3 * spell);
  return 0;
}
