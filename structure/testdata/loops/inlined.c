// Shared loops whose whole body is an inlined function with a loop of its own. gcc repeats their latch for the case
// that the inner loop is empty.
static inline void halve(double *row, int n) {
    for (int j = 0; j < n; j++)
        row[j] = row[j] * 0.5 + 1;
}

static inline void burn(int n) {
    volatile double x = 0;
    for (int j = 0; j < n; j++)
        x = x * 0.5 + j;
}

void rows(double **a, int m, int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        halve(a[i], m);
}

void triangle(int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        burn(i);
}
