// Tests know the lines of this file.
void work(long);

// clang-format off
void terse(int n) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) work(i + j);
}
// clang-format on

static __attribute__((noinline)) void callee(int i) {
    work(i);
}

static inline void forward(int i) {
    callee(i);
}

void caller(int n) {
    for (int i = 0; i < n; i++)
        forward(i);
}

// The C library's function of this name never returns.
static __attribute__((noinline)) void err(int i) {
    work(i * i);
}

void converge(int n) {
    for (int i = 0; i < n; i++)
        err(i);
}
