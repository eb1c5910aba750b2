// A comment "region" or "task" marks a directive whose body is outlined.
void work(long);

void sweep(int n, double *a) {
#pragma omp parallel for // region
    for (int i = 0; i < n; i++)
        a[i] = a[i] * 3 + 1;
    work(0);
#pragma omp parallel // region
    {
        work(1);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < i; j++)
                work(j);
        }
    }
}

void spawn(int n) {
#pragma omp parallel // region
    {
        work(2);
#pragma omp task // task
        work(n);
    }
}

void phases(int n, double *a, double *b) {
#pragma omp parallel // region
    {
#pragma omp for
        for (int i = 0; i < n; i++)
            a[i] = a[i] * 5 + 1;
#pragma omp for
        for (int i = 0; i < n; i++)
            b[i] = b[i] * 7 + a[i];
    }
}
