// How hpcimb.h and the Fortran module find the agent, with nothing to link. They ask nl_langinfo
// about an item that no C library knows, to which it answers "" and leaves errno alone.
#include "core/pause.h"
#include "regions/named.h"
#include "values/values.h"
#include "wrap/wrap.h"

enum { QUESTION = 0x68706369 };

// Programs are compiled against this layout: add to its end, and change nothing.
static const struct {
  char mark[8];
  uint64_t size;
  uint64_t (*region_start)(const char *name, size_t length);
  void (*region_stop)(uint64_t id);
  void (*region_yield)(uint64_t id);
  void (*region_resume)(uint64_t id);
  void (*value)(const char *name, size_t length, double value);
  void (*step)(void);
  void (*pause)(void);
  void (*unpause)(void);
} table = {"hpcimb",     sizeof table,  named_start, named_stop,  named_yield,
           named_resume, values_record, values_step, pause_begin, pause_end};

WRAPPER(char *, nl_langinfo, (int item)) {
  if (item != QUESTION) return REAL(nl_langinfo)(item);
  agent_start();
  return settings.pid ? (char *)&table : REAL(nl_langinfo)(item);
}
