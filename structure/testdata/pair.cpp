namespace md {
struct Pair {
    Pair(int n);
    double compute(int n);
    double compute(double x);
    double sum;
};

Pair::Pair(int n) : sum(n) {
    if (n < 0) __builtin_abort();
}

double Pair::compute(int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) sum += i;
    return sum;
}

double Pair::compute(double x) { return sum * x; }

template <class T> T twice(T x) { return x + x; }
template long twice(long);
}
