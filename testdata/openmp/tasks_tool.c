// An OMPT tool of the user's own, which says when it is started.
#include <stdio.h>

static int initialise(void) { return puts("the user's tool runs") >= 0; }
static void finalise(void) {}

void *ompt_start_tool(void) {
  static void *tool[3] = {(void *)initialise, (void *)finalise};
  return tool;
}
