// All the clocks that the agent reads, without libc.
//
// A hot path, which runs for each chunk, task or named region, reads clock_fast. All else reads clock_now: the handler,
// the observer, and whatever must put the times of two threads in their exact order. Both count from the same instant.
#pragma once
#include <sys/time.h>
#include <time.h>

#include "base/base.h"

// clock_now reads the monotonic clock. It makes a system call until clock_use_vdso, which costs a few page faults.
nanos clock_now(void);
void clock_use_vdso(uintptr_t vdso);

// The processor's time-stamp counter (TSC) costs half of what clock_now does. Each thread calibrates it against that
// clock so often that its rate need not be exact.
enum { CALIBRATION_CYCLES = 1 << 20 }; // under a millisecond
extern THREAD_LOCAL struct tsc_clock {
  uint64_t base_cycles; // the counter at `base`
  uint64_t scale;       // nanoseconds a cycle, times 2^32; 0 until the second calibration
  nanos base, last;     // the times of the last calibration, and of the last reading
} tsc_clock;
nanos clock_calibrate(void);

// clock_fast never goes back within a thread. It is not for the handler or the observer.
static inline nanos clock_fast(void) {
  uint64_t passed = read_tsc() - tsc_clock.base_cycles;
  bool calibrated = passed < CALIBRATION_CYCLES && tsc_clock.scale;
  nanos now = calibrated ? tsc_clock.base + (nanos)(passed * tsc_clock.scale >> 32) : clock_calibrate();
  return tsc_clock.last = MAX(now, tsc_clock.last);
}

// clock_read makes a system call. It returns -1 if the clock is gone, as a thread's is when the thread is.
nanos clock_read(clockid_t clock);

// clock_of_thread names the CPU clock of a thread of this process, as the kernel's MAKE_THREAD_CPUCLOCK does.
static inline clockid_t clock_of_thread(long tid) { return (clockid_t)(~(unsigned)tid << 3 | 6); }

// These return the CPU time of a thread, and of the calling one.
static inline nanos clock_cpu_of(long tid) { return clock_read(clock_of_thread(tid)); }
static inline nanos clock_cpu(void) { return clock_read(CLOCK_THREAD_CPUTIME_ID); }

// timeval_nanos converts a time of getrusage.
static inline nanos timeval_nanos(struct timeval t) { return t.tv_sec * SECOND + t.tv_usec * MICROSECOND; }

// A stopwatch is one word, so that another thread sees it whole. It is twice the time that it shows or, while it runs,
// one more than twice the difference between that time and the clock. At 0 it is stopped, and shows no time.
typedef int64_t stopwatch;
static inline bool stopwatch_runs(stopwatch s) { return s & 1; }
static inline stopwatch stopwatch_started(stopwatch s, nanos now) { return s + 1 - 2 * now; }
static inline stopwatch stopwatch_stopped(stopwatch s, nanos now) { return s - 1 + 2 * now; }
static inline nanos stopwatch_time(stopwatch s, nanos now) { return (s >> 1) + (stopwatch_runs(s) ? now : 0); }
