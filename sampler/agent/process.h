// The life of a process, for programs that make their own system calls.
#pragma once

// process_call makes a system call that ends a thread or an image, or that changes namespaces.
// It returns a negated error number.
long process_call(long number, long a, long b, long c, long d, long e);
