// A comment "loop NAME" names the loop of its line. A comment "in A B" lists
// the loops and inlined calls around the code of its line, outermost first.
#include <stdlib.h>

void work(long);
long next(void);

void scale(long n, double *a, const double *b) {
    for (long i = 0; i < n; i++) // loop scale
        a[i] = 3 * b[i] + 1;     // in scale
}

void multiply(int n, float *restrict c, const float *a, const float *b) {
    for (int i = 0; i < n; i++) {                            // loop rows
        for (int k = 0; k < n; k++) {                        // loop terms
            for (int j = 0; j < n; j++) {                    // loop columns
                c[i * n + j] += a[i * n + k] * b[k * n + j]; // in rows terms columns
            }
        }
        work(i); // in rows
    }
    work(-1); // in
}

void siblings(int n, int *a, int *b) {
    for (int i = 0; i < n; i++) // loop first
        a[i] = a[i] * 7 + 1;    // in first
    work(1);                    // in
    for (int i = 0; i < n; i++) // loop second
        b[i] = b[i] * 5 + a[i]; // in second
    work(2);                    // in
}

void unswitched(int n, int flag, int *a) {
    for (int i = 0; i < n; i++) { // loop unswitched
        if (flag)
            a[i] *= 11; // in unswitched
        else
            work(a[i]); // in unswitched
    }
}

static inline __attribute__((always_inline)) int total(int n, const int *a) {
    int sum = 0;
    for (int i = 0; i < n; i++) // loop total
        sum += a[i] * a[i];     // in outer total() total
    return sum;
}

void inlining(int n, int **rows) {
    for (int i = 0; i < n; i++) { // loop outer
        int sum = total(n, rows[i]);
        work(sum); // in outer
    }
}

void conditions(long n) {
    while (next() > n) { // loop reading
        work(3);         // in reading
        if (next() == 5)
            continue;
        if (next() == 6)
            break;
        work(4); // in reading
    }
    do {
        work(5);          // in repeating
    } while (next() < n); // loop repeating
}

void draining(void) {
    while (next() != 0) {     // loop batches
        while (next() > 10) { // loop items
            work(6);          // in batches items
        }
        work(7); // in batches
    }
}

void dispatch(int n, const int *codes) {
    for (int i = 0; i < n; i++) { // loop dispatch
        switch (codes[i]) {
        case 0:
            work(next() + 1); // in dispatch
            break;
        case 1:
            for (int j = 0; j < n; j++) // loop within
                work(j);                // in dispatch within
            break;
        case 2:
            work(next() * 3); // in dispatch
            break;
        case 3:
            work(next() ^ 9); // in dispatch
            break;
        case 4:
            work(next() / 7); // in dispatch
            break;
        case 5:
            work(next() << 4); // in dispatch
            break;
        }
    }
}

void complain(long) __attribute__((cold));

void rarely(int n) {
    for (int i = 0; i < n; i++) { // loop rarely
        if (next() < 0)
            complain(i); // in rarely
        if (next() == 9)
            abort();
        work(i); // in rarely
    }
}
