// A feature is a source of records beside the samples, in a folder of its own. The core knows none by name:
// each says here what it does at the turns of a process, a thread and the observer. Any hook may be NULL.
#pragma once
#include "core/settings.h"
#include "core/stack.h"

struct thread;

typedef long system_caller(long number, long, long, long, long, long, long); // as libc's syscall()

struct feature {
  // In the thread that starts the agent.
  void (*before_start)(void);
  void (*configure)(void);   // reads its options, if the process is to be measured
  void (*after_start)(void); // whether or not it is, and again in the child of a fork
  void (*stop)(void);        // measuring has ended for good; any thread may call it
  bool (*put_off_exit)(void (*finish)(void *)); // returns whether it will have `finish` called after all destructors

  // In each of the program's threads. Its record may have been another's.
  void (*thread_start)(struct thread *t, bool forked);
  void (*thread_end)(struct thread *t);
  void (*process_end)(void); // in the one that exits or execs, before the last chunk

  // In a thread that makes another, or forks: then `child` is NULL. Only a success is followed by the second.
  void (*before_spawn)(struct thread *child, struct caller caller);
  void (*after_spawn)(const struct thread *child, long pid, const void *function, struct caller caller);

  // One feature may make the program's futex calls, of which it gets the six arguments.
  long (*futex)(system_caller *original, struct caller caller, const long *arguments);

  // In the observer, for the process.
  void (*observer_reset)(void); // forgets the parent of a fork
  void (*observer_start)(void); // each new one
  nanos (*next_scan)(void);     // returns the longest time until it needs one
  void (*after_scan)(bool final);
  bool (*wants_write)(void);
  void (*describe_process)(void); // may add events, with describe_event
  void (*announce)(frame f);      // precedes a node that has the frame
  void (*flush)(enum ending ending); // precedes each chunk

  // In the observer, for a thread. `final` means that this may be the last chance.
  void (*account_skip)(struct thread *t); // what has happened so far is outside the measured window
  void (*account_open)(struct thread *t);
  void (*account_update)(struct thread *t, bool final); // in each scan
  void (*account_write)(struct thread *t, bool final);
  void (*account_close)(struct thread *t);
};

// FEATURE(name, .hook = function, ...) registers one.
#define FEATURE(name, ...)                                    \
  static const struct feature feature_##name = {__VA_ARGS__}; \
  static const struct feature *const listed_##name __attribute__((used, section("hpcimb_features"))) = &feature_##name

extern const struct feature *const __start_hpcimb_features[] __attribute__((visibility("hidden")));
extern const struct feature *const __stop_hpcimb_features[] __attribute__((visibility("hidden")));

// FEATURES_WITH(hook) begins a loop over the features that have a hook, in which `feature` points to each.
#define FEATURES_WITH(hook)                                                                                      \
  for (const struct feature *const *listed = __start_hpcimb_features, *feature; listed < __stop_hpcimb_features; \
       listed++)                                                                                                 \
    if ((feature = *listed)->hook)

#define FEATURES_CALL(hook, ...)                    \
  do {                                              \
    FEATURES_WITH(hook) feature->hook(__VA_ARGS__); \
  } while (0)
