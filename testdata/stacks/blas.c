// Spends its time in the assembly kernels of a BLAS library.
#include "stacks.h"

void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *, double *,
            double *, int *);
void dgemv_(const char *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);
void dsyr2k_(const char *, const char *, int *, int *, double *, double *, int *, double *, int *, double *, double *,
             int *);
double ddot_(int *, double *, int *, double *, int *);

enum { N = 300 };
static double a[N * N], b[N * N], c[N * N], one = 1;
static int n = N, all = N * N, step = 1;

FRAME void multiply(void) { REPEAT(0.3, 1) dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &one, c, &n); }
FRAME void apply(void) { REPEAT(0.15, 10) dgemv_("N", &n, &n, &one, a, &n, b, &step, &one, c, &step); }
FRAME void dot(void) { REPEAT(0.15, 10) ddot_(&all, a, &step, b, &step); }
// The kernel's caller has an array of variable length, and so needs the frame pointer that the kernel took.
FRAME void update(void) {
  REPEAT(0.3, 1) {
    dsyr2k_("L", "N", &n, &n, &one, a, &n, b, &n, &one, c, &n);
    dgemm_("N", "N", &step, &n, &n, &one, a, &n, b, &n, &one, c, &n);
  }
}

int main(void) {
  for (int i = 0; i < N * N; i++) a[i] = b[i] = i % 7;
  multiply(), apply(), dot(), update();
  return 0;
}
