// A queue of samples from one thread's handler to the observer. Neither side ever waits.
#pragma once
#include "agent.h"

// Several seconds of typical samples, should the observer be held up by a slow file system.
enum { RING_WORDS = 16384 };

struct ring {
  uint64_t words[RING_WORDS];
  _Atomic uint64_t written, read;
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

static inline uint64_t *ring_word(struct ring *ring, uint64_t position) { return &ring->words[position % RING_WORDS]; }
