// Two ranks do what is wrong or unusual, and rank 0 prints all that MPI answers.
#include <mpi.h>
#include <setjmp.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" // MPI fixes those of its callbacks

#define WORLD MPI_COMM_WORLD

static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE; // compilers take the constant for an empty array
static int rank, handler_calls;

static int class_of(int code) {
  MPI_Error_class(code, &code);
  return code;
}

static void count_error(MPI_Comm *comm, int *code, ...) { handler_calls++; }

static void report(const char *mishap) {
  if (!rank) printf(" %s: %d calls of the handler\n", mishap, handler_calls);
  handler_calls = 0;
}

enum { WAIT, TEST, WAITANY, TESTANY, WAITALL, TESTALL, WAITSOME, TESTSOME, GET_STATUS, WAYS };
enum { REQUESTS = 3 };

static int complete(int way, MPI_Request *r, int *answers) {
  switch (way) {
  case WAIT: return MPI_Wait(&r[1], MPI_STATUS_IGNORE);
  case TEST: return MPI_Test(&r[1], answers, MPI_STATUS_IGNORE);
  case WAITANY: return MPI_Waitany(2, &r[1], answers, MPI_STATUS_IGNORE);
  case TESTANY: return MPI_Testany(2, &r[1], answers, answers + 1, MPI_STATUS_IGNORE);
  case WAITALL: return MPI_Waitall(REQUESTS, r, no_statuses);
  case TESTALL: return MPI_Testall(REQUESTS, r, answers, no_statuses);
  case WAITSOME: return MPI_Waitsome(REQUESTS, r, answers, answers + 1, no_statuses);
  case TESTSOME: return MPI_Testsome(REQUESTS, r, answers, answers + 1, no_statuses);
  default: return MPI_Request_get_status(r[1], answers, MPI_STATUS_IGNORE);
  }
}

// The second of three receives is too small for its message, and the program ignores the statuses.
static void truncation(int way, int persistent, int source) {
  int out[2] = {0}, in[REQUESTS][2], answers[1 + REQUESTS] = {0};
  MPI_Request r[REQUESTS];
  for (int i = 0; !rank && i < REQUESTS; i++)
    (persistent ? MPI_Recv_init : MPI_Irecv)(in[i], i == 1 ? 1 : 2, MPI_INT, source, i, WORLD, &r[i]);
  if (!rank && persistent) MPI_Startall(REQUESTS, r);
  MPI_Barrier(WORLD);
  for (int i = 0; rank && i <= REQUESTS; i++) MPI_Send(out, 2, MPI_INT, 0, i, WORLD);
  if (rank) return;
  MPI_Recv(out, 2, MPI_INT, 1, REQUESTS, WORLD, MPI_STATUS_IGNORE); // so the others have arrived
  printf("way %d, persistent %d: class %d;", way, persistent, class_of(complete(way, r, answers)));
  for (int i = 0; i <= REQUESTS; i++) printf(" %d", answers[i]);
  for (int i = 0; i < REQUESTS; i++) {
    printf(r[i] == MPI_REQUEST_NULL ? " null" : " live");
    printf(" %d", class_of(MPI_Wait(&r[i], MPI_STATUS_IGNORE)));
    if (r[i] != MPI_REQUEST_NULL) MPI_Request_free(&r[i]);
  }
  report("truncation");
}

// In MPICH, the call then returns MPI_SUCCESS.
static void forgive_error(MPI_Comm *comm, int *code, ...) {
  handler_calls++;
  *code = MPI_SUCCESS;
}

static void set_handler(MPI_Comm_errhandler_function *function) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(function, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);
}

static void wrong_arguments(void) {
  MPI_Request r = MPI_REQUEST_NULL;
  MPI_Comm null = MPI_COMM_NULL;
  int x = 0, codes[] = {
      MPI_Send(&x, 1, MPI_DATATYPE_NULL, 0, 0, WORLD),
      MPI_Irecv(&x, 1, MPI_DATATYPE_NULL, 0, 0, WORLD, &r),
      MPI_Isend(&x, 1, MPI_INT, 99, 0, WORLD, &r),
      MPI_Bcast(&x, 1, MPI_INT, 99, WORLD),
      MPI_Barrier(null),
      MPI_Comm_free(&null),
      MPI_Wait(NULL, MPI_STATUS_IGNORE),
      MPI_Test(&r, NULL, MPI_STATUS_IGNORE),
      MPI_Testany(1, &r, NULL, &x, MPI_STATUS_IGNORE),
      MPI_Testsome(1, &r, NULL, &x, no_statuses),
      MPI_Request_free(&r),
  };
  for (size_t i = 0; !rank && i < sizeof codes / sizeof *codes; i++) printf("%d ", class_of(codes[i]));
  report("wrong arguments");
}

static int query_badly(void *state, MPI_Status *status) { return status->MPI_ERROR = 12345; }
static int free_nothing(void *state) { return MPI_SUCCESS; }
static int cancel_nothing(void *state, int complete) { return MPI_SUCCESS; }

static void made_up_code(void) {
  MPI_Request r;
  MPI_Grequest_start(query_badly, free_nothing, cancel_nothing, NULL, &r);
  MPI_Grequest_complete(r);
  int code = MPI_Wait(&r, MPI_STATUS_IGNORE);
  if (!rank) printf("%d", code == MPI_SUCCESS);
  report("made-up code");
}

// One callback frees a communicator of two ranks, and another makes one of a single rank, which gets its handle.
static MPI_Comm inner;

static int free_inner(MPI_Comm comm, int key, void *value, void *state) { return MPI_Comm_free(&inner); }
static int make_inner(MPI_Comm comm, int key, void *value, void *state) { return MPI_Comm_dup(MPI_COMM_SELF, &inner); }

static void call_back(MPI_Comm_delete_attr_function *callback) {
  int key;
  MPI_Comm outer;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, NULL);
  MPI_Comm_dup(MPI_COMM_SELF, &outer);
  MPI_Comm_set_attr(outer, key, NULL);
  MPI_Comm_free(&outer);
  MPI_Comm_free_keyval(&key);
}

static void handle_used_again(void) {
  MPI_Comm_dup(WORLD, &inner);
  call_back(free_inner);
  call_back(make_inner);
  int out = 1, in = 0, counts[] = {1, 1}, places[] = {0, 0};
  MPI_Datatype types[] = {MPI_INT, MPI_DATATYPE_NULL};
  MPI_Alltoallw(&out, counts, places, types, &in, counts, places, types, inner);
  MPI_Comm_free(&inner);
  report("handle used again");
}

// The error handler leaves a call by a jump, as an exception does.
static jmp_buf escape;

static void jump_out(MPI_Comm *comm, int *code, ...) { longjmp(escape, 1); }

static void jump(void) {
  set_handler(jump_out);
  if (!setjmp(escape)) MPI_Send(&rank, 1, MPI_INT, 99, 0, WORLD);
  report("jump");
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  set_handler(count_error);
  for (int persistent = 0; persistent < 2; persistent++)
    for (int way = 0; way < WAYS; way++) {
      truncation(way, persistent, 1);
      if (way != WAITALL) truncation(way, persistent, MPI_ANY_SOURCE);
    }
  wrong_arguments();
  made_up_code();
  handle_used_again();
  set_handler(forgive_error);
  wrong_arguments();
  jump();
  MPI_Finalize();
  return 0;
}
