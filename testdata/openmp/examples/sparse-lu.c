// The LU factorisation of a sparse matrix of dense blocks, in three ways.
//
//   OMP_SCHEDULE=static ./sparse-lu loops|tasks|depend
//
// The matrix is that of a body with four thin arms. An arm's blocks are tridiagonal, and
// the body's form a wide band. The arms come first, tip first, so no block fills in; the
// diagonal dominates, so no row is exchanged.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef SIDE
#define SIDE 192 // of a block
#endif
enum { ARMS = 4, ARM = 24, BODY = ARMS * ARM, BAND = 4, N = BODY + ARMS * BAND };

typedef double Row[SIDE];
static Row *a[N][N]; // NULL where a block is zero

static void subtract(double *restrict from, double times, const double *restrict row, int first) {
#pragma omp simd
  for (int j = first; j < SIDE; j++) from[j] -= times * row[j];
}

// d = L U, in place.
static void factor(Row *d) {
  for (int i = 0; i < SIDE; i++)
    for (int k = 0; k < i; k++) subtract(d[i], d[i][k] /= d[k][k], d[k], k + 1);
}

// b = inverse(L) b, for a block to the right of d.
static void solve_right(Row *d, Row *b) {
  for (int i = 0; i < SIDE; i++)
    for (int k = 0; k < i; k++) subtract(b[i], d[i][k], b[k], 0);
}

// b = b inverse(U), for a block below d.
static void solve_below(Row *d, Row *b) {
  for (int i = 0; i < SIDE; i++)
    for (int k = 0; k < SIDE; k++) subtract(b[i], b[i][k] /= d[k][k], d[k], k + 1);
}

// b = b - left above.
static void update(Row *left, Row *above, Row *b) {
  for (int i = 0; i < SIDE; i++)
    for (int k = 0; k < SIDE; k++) subtract(b[i], left[i][k], above[k], 0);
}

static void with_loops(void) {
  for (int k = 0; k < N; k++) {
    factor(a[k][k]);
#pragma omp parallel for schedule(runtime)
    for (int i = 2 * (k + 1); i < 2 * N; i++) {
      if (i % 2 == 0 && a[k][i / 2]) solve_right(a[k][k], a[k][i / 2]);
      if (i % 2 == 1 && a[i / 2][k]) solve_below(a[k][k], a[i / 2][k]);
    }
#pragma omp parallel for schedule(runtime)
    for (int i = k + 1; i < N; i++)
      for (int j = k + 1; a[i][k] && j < N; j++)
        if (a[k][j]) update(a[i][k], a[k][j], a[i][j]);
  }
}

static void with_tasks(void) {
#pragma omp parallel
#pragma omp single
  for (int k = 0; k < N; k++) {
    factor(a[k][k]);
    for (int i = k + 1; i < N; i++) {
      if (!a[i][k]) continue;
#pragma omp task
      solve_right(a[k][k], a[k][i]);
#pragma omp task
      solve_below(a[k][k], a[i][k]);
    }
#pragma omp taskwait
    for (int i = k + 1; i < N; i++)
      for (int j = k + 1; a[i][k] && j < N; j++) {
        if (!a[k][j]) continue;
#pragma omp task
        update(a[i][k], a[k][j], a[i][j]);
      }
#pragma omp taskwait
  }
}

static void with_dependences(void) {
#pragma omp parallel
#pragma omp single
  for (int k = 0; k < N; k++) {
#pragma omp task depend(inout : a[k][k])
    factor(a[k][k]);
    for (int i = k + 1; i < N; i++) {
      if (!a[i][k]) continue;
#pragma omp task depend(in : a[k][k]) depend(inout : a[k][i])
      solve_right(a[k][k], a[k][i]);
#pragma omp task depend(in : a[k][k]) depend(inout : a[i][k])
      solve_below(a[k][k], a[i][k]);
    }
    for (int i = k + 1; i < N; i++)
      for (int j = k + 1; a[i][k] && j < N; j++) {
        if (!a[k][j]) continue;
#pragma omp task depend(in : a[i][k], a[k][j]) depend(inout : a[i][j])
        update(a[i][k], a[k][j], a[i][j]);
      }
  }
}

// Whether block i, j is not zero, for i <= j. The pattern is symmetric.
static int coupled(int i, int j) {
  if (i >= BODY) return j - i <= BAND;
  int shoulder = BODY + i / ARM * BAND;
  return j == i || j == (i % ARM == ARM - 1 ? shoulder : i + 1);
}

// Makes the matrix, and the sum of each of its rows.
static void fill(Row *sums) {
  unsigned random = 1;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      if (!(i < j ? coupled(i, j) : coupled(j, i))) continue;
      if (!(a[i][j] = malloc(SIDE * sizeof(Row)))) abort();
      for (int r = 0; r < SIDE; r++)
        for (int c = 0; c < SIDE; c++) {
          random = random * 1664525 + 1013904223;
          sums[i][r] += a[i][j][r][c] = random / 0x1p32 + (i == j && r == c ? 4 * BAND * SIDE : 0);
        }
    }
}

// Whether L U has the row sums that the matrix had.
static int is_factored(Row *sums) {
  static Row of_u[N];
  for (int i = 0; i < N; i++)
    for (int r = 0; r < SIDE; r++) {
      double of_lu = 0;
      for (int j = 0; j < N; j++)
        for (int c = 0; a[i][j] && c < SIDE; c++) {
          if (j * SIDE + c < i * SIDE + r) of_lu += a[i][j][r][c] * of_u[j][c];
          else of_u[i][r] += a[i][j][r][c];
        }
      if (!(fabs((of_lu + of_u[i][r]) / sums[i][r] - 1) < 1e-10)) return 0;
    }
  return 1;
}

int main(int argc, char **argv) {
  const char *way = argc == 2 ? argv[1] : "";
  void (*factorise)(void) = !strcmp(way, "loops")    ? with_loops
                            : !strcmp(way, "tasks")  ? with_tasks
                            : !strcmp(way, "depend") ? with_dependences
                                                     : NULL;
  if (!factorise) return fputs("usage: sparse-lu loops|tasks|depend\n", stderr), 2;
  static Row sums[N];
  fill(sums);

  double began = omp_get_wtime();
  factorise();
  double seconds = omp_get_wtime() - began;

  if (!is_factored(sums)) return fputs("the factors are wrong\n", stderr), 1;
  printf("%.3f s to factorise %d rows\n", seconds, N * SIDE);
  return 0;
}
