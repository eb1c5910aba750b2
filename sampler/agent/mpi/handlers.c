// MPICH 5 returns MPI_SUCCESS from a call that has failed, once an error handler of the program's has returned. The
// arguments of that call may be rubbish, and its outputs unset. So the handler is called through a thunk, which tells.
#include "mpi/recorder.h"
#include "wrap/thunks.h"

typedef void error_handler(word object, int *code, ...);

static void handle_error(thunk_token token, word object, int *code, word c, word d, word e, word f) {
  struct recorder *r = self ? recorder_of(self) : NULL;
  if (r && code) r->handled_error = *code;
  ((error_handler *)thunk_of(token)->target)(object, code, c, d, e, f);
}

void before_new_handler(struct call *c) {
  word *function = &c->arguments[place_of(c, 'h')];
  if (mpi.interface == INTERFACE_OPEN_MPI || !*function) return;
  struct thunk *k = thunk_make((struct thunk){(void *)handle_error, (void *)*function, 0, 0, NULL});
  if (k) *function = (word)thunk_code(k);
}
