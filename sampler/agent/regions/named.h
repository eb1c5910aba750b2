// Named regions. Each thread has a table, with the regions that run on it and their totals.
//
//   named.c    the program's calls, which touch only the caller's table unless a region moves
//   paths.c    numbers for the ways in which regions nest, shared by all threads
//   origins.c  which function opened a region, and so where it stands in a stack
//   totals.c   what the observer writes
#pragma once
#include "core/stack.h"

struct thread;

// These four are in the table of annotations/binding.c.
uint64_t named_start(const char *name, size_t length);
void named_stop(uint64_t id);
void named_yield(uint64_t id);
void named_resume(uint64_t id);

// named_open is named_start for a given caller.
uint64_t named_open(const char *name, size_t length, struct caller caller);

// named_number is names_number, within the share of the names that regions may take.
uint32_t named_number(const char *name, size_t length);

// named_path says within which regions a thread is, for a team that it opens.
uint32_t named_path(const struct thread *t);

enum { MAX_RUNNING = MAX_INSERTED / 2 }; // regions at once, on one thread

// named_frames gives two frames for each of t's regions that a function has opened.
frame_inserter named_frames;

// The rest are the observer's.

// named_announce writes the name that a frame refers to, if it does and that has not been done.
void named_announce(frame f);

// named_write_totals writes those that have changed. If `final`, a region that still runs was left open.
void named_write_totals(struct thread *t, bool final);

// named_skip leaves out of the totals all that has happened since they were last written.
void named_skip(struct thread *t);
