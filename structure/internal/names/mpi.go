package names

import "strings"

// The names of the MPI standard, in lower case, without "mpi_" and between
// spaces. They keep a program's own mpi_setup from passing for MPI.
const (
	// mpiFamilies are first words; any words may follow.
	mpiFamilies = " aint attr buffer cart comm dist errhandler error file graph group info keyval message" +
		" neighbor op register request session status t type win "
	// mpiRoutines are whole names, less the "i" of a nonblocking form, the
	// "_init" of a persistent one and the "_c" of one with large counts.
	mpiRoutines = " abort accumulate add_error_class add_error_code add_error_string address allgather" +
		" allgatherv alloc_mem allreduce alltoall alltoallv alltoallw barrier bcast bsend cancel cartdim_get" +
		" close_port compare_and_swap dims_create exscan fetch_and_op finalize finalized free_mem gather" +
		" gatherv get get_accumulate get_address get_count get_elements get_elements_x get_hw_resource_info" +
		" get_library_version get_processor_name get_version graphdims_get init init_thread initialized" +
		" grequest_complete grequest_start intercomm_create intercomm_create_from_groups intercomm_merge" +
		" is_thread_main lookup_name mprobe mrecv open_port pack pack_external pack_external_size pack_size" +
		" parrived pcontrol pready pready_list pready_range precv probe psend publish_name put query_thread" +
		" raccumulate recv reduce reduce_local reduce_scatter reduce_scatter_block rget rget_accumulate rput" +
		" rsend scan scatter scatterv send sendrecv sendrecv_replace ssend start startall test test_cancelled" +
		" testall testany testsome topo_test unpack unpack_external unpublish_name wait waitall waitany" +
		" waitsome wtick wtime "
)

// MPI returns the C name, such as MPI_Barrier, of the MPI routine that a symbol
// stands for in any language binding or in the profiling interface.
func MPI(symbol string) (string, bool) {
	prefix, name, _ := strings.Cut(strings.ToLower(strings.TrimRight(symbol, "_")), "_")
	name, large := strings.CutSuffix(name, "_large")
	binding := false
	for _, suffix := range []string{"_f", "_f08", "_f08ts", "_fts"} {
		name, binding = strings.CutSuffix(name, suffix)
		if binding {
			break
		}
	}
	switch {
	case prefix == "mpi", prefix == "pmpi":
	case binding && (prefix == "ompi" || prefix == "pompi" || prefix == "pmpir"):
	default:
		return "", false
	}
	if !isMPIRoutine(name) && !isMPIRoutine(strings.TrimPrefix(name, "i")) {
		return "", false
	}
	if large {
		name += "_c"
	}
	return "MPI_" + strings.ToUpper(name[:1]) + name[1:], true
}

func isMPIRoutine(name string) bool {
	if !isFortranName(name) {
		return false
	}
	if family, _, ok := strings.Cut(name, "_"); ok && strings.Contains(mpiFamilies, " "+family+" ") {
		return true
	}
	name = strings.TrimSuffix(strings.TrimSuffix(name, "_c"), "_init")
	return strings.Contains(mpiRoutines, " "+name+" ")
}
