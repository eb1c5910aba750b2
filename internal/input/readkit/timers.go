package readkit

// What the readers of instrumenting profilers share. Those time each call of a region,
// so they know its name and nothing of what happens in it.

import (
	"regexp"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// ByRules is the state of a region that is left to the waiting rules.
const ByRules = cct.NumStates

// mpiStates are tried in order on the lower-case name, less "mpi_".
var mpiStates = []struct {
	name  *regexp.Regexp
	state cct.State
}{
	{wholeName(`init(_thread)?|session_init`), cct.Starting},
	{wholeName(`barrier|finalize|win_(fence|create.*|allocate.*|free)|file_(open|close)`), cct.WaitCollective},
	{wholeName(`(inter)?comm_(split.*|dup.*|create(_group)?|merge)|(cart|graph|dist_graph)_(create.*|sub)`),
		cct.WaitCollective},
	{wholeName(`(all(gather|reduce|toall)|bcast|reduce(_scatter(_block)?)?|gather|scatter|scan|exscan)[vw]?`),
		cct.WaitCollective},
	{wholeName(`(wait|test)(all|any|some)?|[sr]?send|sendrecv.*|m?recv|i?m?probe|neighbor_.*`), cct.WaitMessage},
	{wholeName(`win_(wait|test|lock.*|unlock.*|flush.*|start|complete)`), cct.WaitMessage},
	{wholeName(`file_(i?read.*|i?write.*|sync)`), cct.InIO},
	{wholeName(`i([sbr]?send.*|m?recv|all.*|b(cast|arrier)|reduce.*|gather.*|scatter.*|(ex)?scan|neighbor_.*)`),
		cct.Communicating},
	{wholeName(`bsend|start(all)?|r?(put|get|(get_)?accumulate)|fetch_and_op|compare_and_swap|(un)?pack`),
		cct.Communicating},
}

func wholeName(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)(_c)?$`) }

// MPIState returns the state of the time in an MPI call. All of a call that can block counts as waiting.
func MPIState(name string) cct.State {
	name = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(name), "p"), "mpi_")
	for _, m := range mpiStates {
		if m.name.MatchString(name) {
			return m.state
		}
	}
	return cct.InRuntime
}

var shmemCollective = regexp.MustCompile(`_(barrier|sync|broadcast|f?collect|alltoall|to_all|reduce|finalize)`)

// SHMEMState is [MPIState] for a call of OpenSHMEM.
func SHMEMState(name string) cct.State {
	switch {
	case shmemCollective.MatchString(name):
		return cct.WaitCollective
	case strings.Contains(name, "_wait"):
		return cct.WaitMessage
	case strings.HasSuffix(name, "_set_lock"):
		return cct.WaitLock
	case strings.HasPrefix(name, "shmem_init"):
		return cct.Starting
	}
	return cct.Communicating
}

// NoWaitStates is the warning of a profile that has MPI calls, and only their whole time.
func NoWaitStates(remedy string) cct.Warning {
	return cct.Warning{Code: "no_wait_states",
		Message: "the profile does not tell waiting from moving data within an MPI call, " +
			"so all time in calls that can block counts as waiting; " + remedy}
}

// TimerFrame is [Function] for a name that may be no valid text.
func TimerFrame(name string) cct.Frame { return Function(strings.ToValidUTF8(name, "\ufffd")) }
