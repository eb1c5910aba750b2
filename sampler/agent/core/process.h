// The life of a process, for the wrappers of other files.
#pragma once

// process_call makes a system call that ends a thread or an image, or that changes namespaces.
// It returns a negated error number.
long process_call(long number, long a, long b, long c, long d, long e);

// process_detach writes what has been measured, and stops for good: the agent makes no more system calls for this
// thread.
void process_detach(const char *why);
