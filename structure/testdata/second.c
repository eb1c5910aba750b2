#include <stdlib.h>

__attribute__((noipa)) static int helper(int x) {
    if (x == 42) abort();
    return x * 5;
}

int second(int x) { return helper(x) + 2; }
