//go:build mpi

package mpimerge

/*
#cgo CFLAGS: -Wall
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

#ifdef __linux__
// UCX takes SIGHUP as soon as it is loaded, which would undo `nohup`. These run before and after the libraries'
// constructors. Package startup does not do this: it restrains only the Go runtime, and only on x86-64.
static struct sigaction hangup;
static void note_hangup(void) { sigaction(SIGHUP, NULL, &hangup); }
__attribute__((used, section(".preinit_array"))) static void (*first)(void) = note_hangup;
__attribute__((constructor)) static void restore_hangup(void) {
  if (hangup.sa_handler == SIG_IGN) signal(SIGHUP, SIG_IGN);
}
#endif

// Handles are pointers in one library and integers in another, so Go sees none.
typedef struct { MPI_Request request; char data[]; } transfer;

static int start(int *rank, int *size) {
  int provided, err = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  if (!err) err = MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (!err) err = MPI_Comm_rank(MPI_COMM_WORLD, rank);
  return err ? err : MPI_Comm_size(MPI_COMM_WORLD, size);
}

static int probe(int *from, int tag, int *found, int *size) {
  MPI_Status status;
  int err = MPI_Iprobe(*from < 0 ? MPI_ANY_SOURCE : *from, tag, MPI_COMM_WORLD, found, &status);
  if (err || !*found) return err;
  *from = status.MPI_SOURCE;
  return MPI_Get_count(&status, MPI_BYTE, size);
}

static int give(transfer *t, int size, int to, int tag) {
  return MPI_Issend(t->data, size, MPI_BYTE, to, tag, MPI_COMM_WORLD, &t->request);
}

static int take(transfer *t, int size, int from, int tag) {
  return MPI_Irecv(t->data, size, MPI_BYTE, from, tag, MPI_COMM_WORLD, &t->request);
}

static int test(transfer *t, int *done) { return MPI_Test(&t->request, done, MPI_STATUS_IGNORE); }
static char *contents(transfer *t) { return t->data; }
static void end_job(int status) { MPI_Abort(MPI_COMM_WORLD, status); }
*/
import "C"

import (
	"fmt"
	"unsafe"
)

// Built reports whether this program was built with MPI.
const Built = true

var linked library = native{}

type native struct{}

func check(code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	var text [C.MPI_MAX_ERROR_STRING]C.char
	var length C.int
	C.MPI_Error_string(code, &text[0], &length)
	return fmt.Errorf("MPI failed: %s", C.GoStringN(&text[0], length))
}

func (native) start() (int, int, error) {
	var rank, size C.int
	err := check(C.start(&rank, &size))
	return int(rank), int(size), err
}

func (native) finalize() error  { return check(C.MPI_Finalize()) }
func (native) abort(status int) { C.end_job(C.int(status)) }

// allocate takes memory from C, since the library keeps its address between calls.
func allocate(size int) (*C.transfer, []byte) {
	t := (*C.transfer)(C.malloc(C.sizeof_transfer + C.size_t(size)))
	return t, unsafe.Slice((*byte)(unsafe.Pointer(C.contents(t))), size)
}

// pending calls finish once the transfer is complete, and then frees it.
func pending(t *C.transfer, finish func()) request {
	return func() (bool, error) {
		var done C.int
		if err := check(C.test(t, &done)); err != nil || done == 0 {
			return false, err
		}
		finish()
		C.free(unsafe.Pointer(t))
		return true, nil
	}
}

func (native) send(to, tag int, data []byte) (request, error) {
	t, buffer := allocate(len(data))
	copy(buffer, data)
	return pending(t, func() {}), check(C.give(t, C.int(len(data)), C.int(to), C.int(tag)))
}

func (native) receive(from, tag int, into *[]byte) (request, error) {
	source, found, size := C.int(from), C.int(0), C.int(0)
	if err := check(C.probe(&source, C.int(tag), &found, &size)); err != nil || found == 0 {
		return nil, err
	}
	t, buffer := allocate(int(size))
	return pending(t, func() { *into = append(*into, buffer...) }), check(C.take(t, size, source, C.int(tag)))
}
