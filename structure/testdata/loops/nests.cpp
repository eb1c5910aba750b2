// The comments are explained in nests.c.
#include <map>
#include <vector>

void work(long);

struct Grid {
    std::vector<std::vector<double>> rows;
    void relax(double);
};

void Grid::relax(double weight) {
    for (auto &row : rows) {            // loop rows
        for (double &cell : row) {      // loop cells
            cell = cell * weight + 0.5; // in rows cells
        }
        work(1); // in rows
    }
}

template <class F> inline __attribute__((always_inline)) void repeat(long n, F body) {
    for (long i = 0; i < n; i++) // loop repeat
        body(i);
}

void lambdas(long n) {
    repeat(n, [](long i) __attribute__((always_inline)) {
        work(i * i); // in repeat() repeat operator()
    });
}

void walk(const std::map<int, long> &table) {
    for (auto i = table.begin(); i != table.end(); ++i) { // loop walk
        work(2);                                          // in walk
    }
    work(3); // in
}

void catching(const std::vector<long> &values, unsigned long n) {
    for (unsigned long i = 0; i < n; i++) { // loop catching
        try {
            long value = values.at(i);
            work(value); // in catching
        } catch (int) {
            work(-1);
        }
        work(4); // in catching
    }
}
