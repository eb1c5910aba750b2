// A program with one thread may count its threads in /proc, and act otherwise if it finds two: Python
// warns at fork. So the observer is parked while such a program has one of those files open.
#pragma once

// thread_count_forked precedes a fork.
void thread_count_forked(void);
