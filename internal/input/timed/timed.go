// Package timed is what the readers of instrumenting profilers share. Those time
// each call of a region, so they know its name and nothing of what happens in it.
package timed

import (
	"regexp"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/format"
)

// ByRules is the state of a region that is left to the waiting rules.
const ByRules = cct.NumStates

// mpiStates are tried in order on the lower-case name, less "mpi_".
var mpiStates = []struct {
	name  *regexp.Regexp
	state cct.State
}{
	{whole(`init(_thread)?|session_init`), cct.Starting},
	{whole(`barrier|finalize|win_(fence|create.*|allocate.*|free)|file_(open|close)`), cct.WaitCollective},
	{whole(`(inter)?comm_(split.*|dup.*|create(_group)?|merge)|(cart|graph|dist_graph)_(create.*|sub)`),
		cct.WaitCollective},
	{whole(`(all(gather|reduce|toall)|bcast|reduce(_scatter(_block)?)?|gather|scatter|scan|exscan)[vw]?`),
		cct.WaitCollective},
	{whole(`(wait|test)(all|any|some)?|[sr]?send|sendrecv.*|m?recv|i?m?probe|neighbor_.*`), cct.WaitMessage},
	{whole(`win_(wait|test|lock.*|unlock.*|flush.*|start|complete)`), cct.WaitMessage},
	{whole(`file_(i?read.*|i?write.*|sync)`), cct.InIO},
	{whole(`i([sbr]?send.*|m?recv|all.*|b(cast|arrier)|reduce.*|gather.*|scatter.*|(ex)?scan|neighbor_.*)`),
		cct.Communicating},
	{whole(`bsend|start(all)?|r?(put|get|(get_)?accumulate)|fetch_and_op|compare_and_swap|(un)?pack`),
		cct.Communicating},
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)(_c)?$`) }

// MPI returns the state of the time in an MPI call. All of a call that can block counts as waiting.
func MPI(name string) cct.State {
	name = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(name), "p"), "mpi_")
	for _, m := range mpiStates {
		if m.name.MatchString(name) {
			return m.state
		}
	}
	return cct.InRuntime
}

var shmemCollective = regexp.MustCompile(`_(barrier|sync|broadcast|f?collect|alltoall|to_all|reduce|finalize)`)

// SHMEM is [MPI] for a call of OpenSHMEM.
func SHMEM(name string) cct.State {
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

// Function is [format.Function] for a name that may be no valid text.
func Function(name string) cct.Frame { return format.Function(strings.ToValidUTF8(name, "\ufffd")) }
