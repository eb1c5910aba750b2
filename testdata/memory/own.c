// A program with an allocator of its own.
#include <stddef.h>
#include <stdio.h>

void *__libc_malloc(size_t);
void *malloc(size_t size) { return __libc_malloc(size); }

int main(void) { return puts("OK") < 0; }
