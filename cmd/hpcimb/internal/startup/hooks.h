// What hooks.c offers to Go.
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/time.h>

enum { LAST_SIGNAL = 64 };

// The fields are those of inherit.State.
struct inherited {
  uint64_t ignored, blocked;
  uint32_t pending[LAST_SIGNAL + 1];
  bool closed[3];
  struct itimerval timers[3];
  struct rlimit open_files;
};

extern struct inherited hpcimb_inherited;

void hpcimb_set_out_of_memory(const char *message, int status);
