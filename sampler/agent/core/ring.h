// A queue of samples from one thread's handler to the observer. Neither side ever waits.
#pragma once
#include "base/base.h"

enum {
  SMALL_RING = 512,   // words; the typical samples between two of the observer's scans
  LARGE_RING = 16384, // several seconds of them, should the observer be held up by a slow file system
};

// A ring starts small, and moves to large storage for good when that is first too little.
struct ring {
  _Atomic uint64_t written, read;
  _Atomic uint64_t moved; // the first position that is in `large`
  uint64_t *small, *large;
};

// A sample is this header, the wall clock, the thread's CPU clock, and the frames that differ
// from those of the sample before, outermost first. That of an event has its count for both clocks.
union sample_header {
  struct {
    uint16_t kept, added; // numbers of frames
    uint8_t loss;
    uint8_t event;  // 0 for a sample of time, else one more than the event's number
    bool slept;     // the thread has blocked since the sample before
    bool in_kernel; // the sample was taken as a system call returned
  };
  uint64_t word;
};
enum { SAMPLE_WORDS = 3 };

static inline void ring_reset(struct ring *ring) {
  ring->read = ring->written = 0;
  ring->moved = ring->large ? 0 : UINT64_MAX;
}

static inline uint64_t *ring_word(struct ring *ring, uint64_t position) {
  return position >= ring->moved ? &ring->large[position % LARGE_RING] : &ring->small[position % SMALL_RING];
}
