// Defines functions that the agent also stands in for, and calls them. All its names have a version of its own.
static int calls;

#define OWN(name) \
  __attribute__((noinline)) void *name(unsigned long size) { return calls += (int)size, &calls; }
OWN(kokkosp_end_parallel_for)
OWN(ompt_start_tool)
OWN(_Znwm)
OWN(profil)

int sum(void) { return kokkosp_end_parallel_for(1), ompt_start_tool(10), _Znwm(100), profil(1000), calls; }
