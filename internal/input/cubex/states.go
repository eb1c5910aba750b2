package cubex

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// idleThreads is the metric in which Cube's remapper has added idle threads to the time.
const idleThreads = "omp_idle_threads"

// waitStates are the metrics that are parts of the time. None is a part of another.
var waitStates = map[string]cct.State{
	"mpi_latesender": cct.WaitMessage, "mpi_latereceiver": cct.WaitMessage,
	"mpi_earlyreduce": cct.WaitCollective, "mpi_earlyscan": cct.WaitCollective, "mpi_latebroadcast": cct.WaitCollective,
	"mpi_wait_nxn": cct.WaitCollective, "mpi_barrier_wait": cct.WaitCollective,
	"omp_ebarrier_wait": cct.WaitTeam, "omp_ibarrier_wait": cct.WaitTeam, idleThreads: cct.WaitTeam,
}

// unanalysed are the MPI calls that can block, but whose waiting is in none of waitStates.
var unanalysed = regexp.MustCompile(
	`(?i)^MPI_((inter)?comm_|cart_|(dist_)?graph_|file_|win_|neighbor_|finalize|test|i?m?probe)`)

var roleStates = map[string]cct.State{
	"barrier": cct.WaitTeam, "implicit barrier": cct.WaitTeam, "taskwait": cct.WaitThread, "thread wait": cct.WaitTeam,
	// The code that these guard is a region of its own, with a role such as "critical sblock".
	"critical": cct.WaitLock, "ordered": cct.WaitLock,
	"atomic": cct.InRuntime, "flush": cct.InRuntime, "task create": cct.InRuntime, "thread create": cct.InRuntime,
	"file_io": cct.InIO, "file_io metadata": cct.InIO,
}

func (r *region) collective() bool {
	return slices.Contains([]string{"barrier", "one2all", "all2one", "all2all", "other collective"}, r.Role)
}

// state says what a thread does during a region's own time.
func (r *region) state() cct.State {
	switch {
	case r.Role == "artificial" && r.Name == "TRACE BUFFER FLUSH":
		return cct.InRuntime
	case r.Role == "artificial": // such as the root
		return readkit.ByRules
	case r.Paradigm == "mpi":
		state := readkit.MPIState(r.Name)
		if state != cct.InRuntime || !r.collective() || strings.HasSuffix(r.Name, "_init") {
			return state
		}
		return cct.WaitCollective
	case r.Paradigm == "shmem" && r.collective():
		return cct.WaitCollective
	case r.Paradigm == "shmem":
		return readkit.SHMEMState(r.Name)
	case slices.Contains([]string{"omp_set_lock", "omp_set_nest_lock", "pthread_mutex_lock"}, r.Name):
		return cct.WaitLock
	}
	if state, ok := roleStates[r.Role]; ok {
		return state
	}
	return readkit.ByRules
}

// refine gives the calls whose waiting Scalasca has measured the state of the rest of their time.
func refine(calls []call, mpi, openMP bool) {
	for i := range calls {
		switch c := &calls[i]; {
		case mpi && c.region.Paradigm == "mpi" && c.waits() && !unanalysed.MatchString(c.region.Name):
			c.state = cct.Communicating
		case openMP && c.region.Paradigm == "openmp" && c.state == cct.WaitTeam:
			c.state = cct.InRuntime
		}
	}
}

// markTasks finds the tree in which Score-P repeats the time of the tasks that
// it also shows where they ran, and reports whether there is one.
func markTasks(calls []call) bool {
	apart, inPlace := make([]bool, len(calls)), false
	for i, c := range calls {
		apart[i] = c.region.Name == "TASKS" && c.region.Role == "artificial" || c.parent >= 0 && apart[c.parent]
		inPlace = inPlace || !apart[i] && (c.region.Role == "task" || c.region.Role == "task untied")
	}
	for i := range calls {
		calls[i].repeated = inPlace && apart[i]
	}
	return inPlace && slices.Contains(apart, true)
}

func (c *call) waits() bool { return c.state == cct.WaitMessage || c.state == cct.WaitCollective }
