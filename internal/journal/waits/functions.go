package waits

import (
	"fmt"
	"slices"
	"strings"
)

// functionNames has the functions in the order of their numbers, which count from 1: add new ones at the end. A
// variant for large counts, such as MPI_Send_c, has the number of the plain function.
var functionNames = strings.Fields(`
	Init Init_thread Finalize Session_init Session_finalize

	Send Bsend Ssend Rsend Recv Sendrecv Sendrecv_replace Isend Ibsend Issend Irsend Irecv Isendrecv
	Isendrecv_replace Probe Iprobe Mprobe Improbe Mrecv Imrecv Send_init Bsend_init Ssend_init Rsend_init Recv_init
	Start Startall Wait Waitall Waitany Waitsome Test Testall Testany Testsome Request_get_status Parrived Cancel
	Request_free

	Barrier Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw Reduce Allreduce
	Reduce_scatter Reduce_scatter_block Scan Exscan Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall
	Neighbor_alltoallv Neighbor_alltoallw

	Ibarrier Ibcast Igather Igatherv Iscatter Iscatterv Iallgather Iallgatherv Ialltoall Ialltoallv Ialltoallw
	Ireduce Iallreduce Ireduce_scatter Ireduce_scatter_block Iscan Iexscan Ineighbor_allgather Ineighbor_allgatherv
	Ineighbor_alltoall Ineighbor_alltoallv Ineighbor_alltoallw

	Barrier_init Bcast_init Gather_init Gatherv_init Scatter_init Scatterv_init Allgather_init Allgatherv_init
	Alltoall_init Alltoallv_init Alltoallw_init Reduce_init Allreduce_init Reduce_scatter_init
	Reduce_scatter_block_init Scan_init Exscan_init Neighbor_allgather_init Neighbor_allgatherv_init
	Neighbor_alltoall_init Neighbor_alltoallv_init Neighbor_alltoallw_init

	Comm_dup Comm_dup_with_info Comm_idup Comm_idup_with_info Comm_split Comm_split_type Comm_create
	Comm_create_group Comm_create_from_group Cart_create Cart_sub Graph_create Dist_graph_create
	Dist_graph_create_adjacent Intercomm_create Intercomm_create_from_groups Intercomm_merge Comm_free
	Comm_disconnect Comm_set_name

	Win_create Win_allocate Win_allocate_shared Win_create_dynamic Win_free Win_fence Win_post Win_start Win_complete
	Win_wait Win_test Win_lock Win_unlock Win_lock_all Win_unlock_all Win_flush Win_flush_local Win_flush_all
	Win_flush_local_all Put Get Accumulate Get_accumulate Fetch_and_op Compare_and_swap Rput Rget Raccumulate
	Rget_accumulate

	File_open File_close File_set_view File_set_size File_preallocate File_sync File_seek_shared File_set_atomicity
	File_set_info File_read File_read_at File_read_shared File_iread File_iread_at File_iread_shared File_read_all
	File_read_at_all File_read_ordered File_iread_all File_iread_at_all File_read_all_begin File_read_all_end
	File_read_at_all_begin File_read_at_all_end File_read_ordered_begin File_read_ordered_end File_write
	File_write_at File_write_shared File_iwrite File_iwrite_at File_iwrite_shared File_write_all File_write_at_all
	File_write_ordered File_iwrite_all File_iwrite_at_all File_write_all_begin File_write_all_end
	File_write_at_all_begin File_write_at_all_end File_write_ordered_begin File_write_ordered_end

	Abort Request_get_status_all Request_get_status_any Request_get_status_some Buffer_detach Comm_spawn
	Comm_spawn_multiple Comm_accept Comm_connect Comm_join Comm_create_errhandler Win_create_errhandler
	File_create_errhandler Errhandler_create
`)

// The functions that begin and end a process's use of MPI.
const (
	initialise Function = iota + 1
	initialiseThread
	finalise
	initialiseSession
	finaliseSession
)

// FunctionNamed returns the function with a name such as "MPI_Send", or 0.
func FunctionNamed(name string) Function {
	return Function(slices.Index(functionNames, strings.TrimPrefix(name, "MPI_")) + 1)
}

// String returns the function's name in C.
func (f Function) String() string {
	if f == 0 || int(f) > len(functionNames) {
		return fmt.Sprintf("MPI function %d", f)
	}
	return "MPI_" + functionNames[f-1]
}

// Initialises reports whether the function starts MPI, as MPI_Init does.
func (f Function) Initialises() bool {
	return f == initialise || f == initialiseThread || f == initialiseSession
}

// Finalises reports whether the function ends MPI or a session.
func (f Function) Finalises() bool { return f == finalise || f == finaliseSession }

// pollingFunctions are those of which a series of calls is recorded as one.
var pollingFunctions = []Function{FunctionNamed("Test"), FunctionNamed("Testall"), FunctionNamed("Testany"),
	FunctionNamed("Testsome"), FunctionNamed("Iprobe"), FunctionNamed("Improbe"), FunctionNamed("Request_get_status"),
	FunctionNamed("Parrived"), FunctionNamed("Win_test")}

func (f Function) polls() bool { return slices.Contains(pollingFunctions, f) }
