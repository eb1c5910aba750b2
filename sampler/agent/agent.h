// The agent samples the process into which it is loaded. Three kinds of code meet in it:
//
//   Wrappers (wrap.h) run in the program's threads. Those of signals, threads, processes and OpenMP regions keep
//   the agent out of the program's sight, and tell it what to sample. Others record exactly: named regions and
//   values (binding.c, kokkos.c), loops and tasks (loops.h, tasks.h), and the heap (heap.h). They keep errno
//   and the floating-point state, unwind on a stack of the agent's, and never wait for the file.
//
//   The handler (sample.c) runs when a thread's CPU timer or perf event fires. It unwinds the stack into
//   that thread's ring. It takes no lock and calls nothing in libc.
//
//   The observer (observer.c) is one hidden thread. It drains the rings and journals into the calling-context
//   tree, finds out where blocked threads are, reads the counters, and is the only one to write the file.
//   It has no thread-local storage, so it too calls nothing in libc; bare.h and proc.h stand in.
//
// It is built with HPCIMB_SHARED to be preloaded, or with HPCIMB_STATIC to be linked into a static program.
// To the first, HPCIMB_TRACING adds the wrappers of loops and tasks, and HPCIMB_HEAP those of the allocator.
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "x86_64.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Any other model may allocate at a thread's first access. These variables come out of each thread's stack, so keep them small.
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

// Page faults are most of what a brief process pays. The linker puts large variables last, so that the small ones share a page.
#define BULK __attribute__((section(".bss.2")))
#define BULK_WITH_BUSY_START __attribute__((section(".bss.1")))

// hash_more adds a word to a hash, and hash_slot picks one of 2^bits slots for a key.
#define GOLDEN_RATIO 0x9e3779b97f4a7c15
static inline uint64_t hash_more(uint64_t hash, uint64_t word) { return (hash ^ hash >> 32 ^ word) * GOLDEN_RATIO; }
static inline size_t hash_slot(uint64_t key, unsigned bits) { return key * GOLDEN_RATIO >> (64 - bits); }

typedef int64_t nanos;
#define MICROSECOND ((nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

enum { PATH_SIZE = 4096 };

// Why a sample was lost or cut, or a thread not measured. docs/formats.md fixes the numbers.
enum loss {
  LOSS_NO_UNWIND_INFO,
  LOSS_BAD_STACK,
  LOSS_NO_FRAME_POINTER,
  LOSS_TOO_DEEP,
  LOSS_UNKNOWN_CODE,
  LOSS_RING_FULL,
  LOSS_THREAD,
  LOSS_MODULE,
  LOSS_EVENT_SOURCE,
  LOSS_EVENT_BURST,
  LOSSES,
  LOSS_NONE = LOSSES,
};

// How a process image ended. docs/formats.md fixes the numbers.
enum ending { END_EXIT = 1, END_EXEC, END_QUICK_EXIT, END_WINDOW, END_SUSPENDED };

// A perf event that sends signals. Several can add to one metric.
struct source {
  uint32_t type;
  uint64_t config, period;
  int metric; // an index into the event names, or CLOCK_SOURCE
};
enum { MAX_EVENTS = 8, MAX_SOURCES = MAX_EVENTS + 2, MAX_EVENT_NAME = 32, CLOCK_SOURCE = -1 };

// What `hpcimb run` asked for, and facts about the process. Written before any thread is measured.
struct settings {
  const char *folder;
  char run[40];
  char job[96];
  int rank, ranks; // -1 and 0 without a launcher
  nanos period, tick;
  nanos begin, end; // of the window to measure, by the monotonic clock
  int first_signal; // see signals.c
  bool traces;
  bool heap; // it is to be sampled, if this form of the agent can
  bool kokkos; // ask it for its labels
  unsigned streams; // a bit for each journal that is wanted
  nanos counter_interval; // 0 without --counters
  char sysfs[256];        // where that is mounted
  unsigned event_count, source_count;
  char event_names[MAX_EVENTS][MAX_EVENT_NAME];
  struct source sources[MAX_SOURCES];
  int switch_metric; // the event that counts context switches, or -1
  uintptr_t vdso;
  long pid;
  bool principal; // `hpcimb run` has started this process, or it is of a rank
  bool forked; // this image is a copy made by fork
  uint64_t stderr_device, stderr_inode;
};

extern struct settings settings;
extern _Atomic uint64_t losses[LOSSES];

static inline void count_loss(enum loss cause) { atomic_fetch_add_explicit(&losses[cause], 1, memory_order_relaxed); }

// settings_read returns false if this process is not to be measured.
bool settings_read(void);

// settings_read_heap may precede settings_read. It returns whether the heap is to be sampled; a period of 0 is the agent's choice.
bool settings_read_heap(uint64_t *period);

// settings_variable is the C library's getenv, for when that may not be called.
char *settings_variable(const char *name);

// is_launcher takes the path of a program, or of a link to it.
bool is_launcher(const char *program);

// exits_quickly reports whether _exit is this program's usual way out.
bool exits_quickly(void);

// agent_start starts measuring, once; wrappers call it because they can precede the constructor.
void agent_start(void);

// agent_active is false in launchers, and in children of vfork or of a raw clone.
bool agent_active(void);
