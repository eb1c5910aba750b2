package tau

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// application is the timer that TAU starts on every thread.
const application = ".TAU application"

var (
	// place matches "[{file.c} {10,1}-{20,1}]" and "[{file.c} {10}]".
	place = regexp.MustCompile(`\s*\[\{([^{}]*)\}\s*\{(\d+)[-\d,{} ]*\}\]`)
	// plain matches "MPI_Send()" and "int main(int, char **) C", but no C++ overload.
	plain    = regexp.MustCompile(`^(?:(\w+)\(\)(?: C)?|[\w *]*[ *](\w+)\(.*\) C)$`)
	mpiCall  = regexp.MustCompile(`^P?MPI_\w+$`)
	inOpenMP = regexp.MustCompile(`^OpenMP_|\[OpenMP`)
)

// frameOf parts a timer's name from its place in the source.
func frameOf(timer string) cct.Frame {
	var source cct.Position
	if at := place.FindStringSubmatchIndex(timer); at != nil {
		source.File = strings.ToValidUTF8(timer[at[2]:at[3]], "\ufffd")
		source.Line, _ = strconv.Atoi(timer[at[4]:min(at[5], at[4]+9)]) // nine digits always fit
		timer = timer[:at[0]] + timer[at[1]:]
	}
	timer = strings.TrimSpace(strings.Replace(timer, "[THROTTLED]", "", 1))
	if name, sampled := strings.CutPrefix(timer, sampleTag); sampled {
		timer, source.Line = strings.TrimSpace(name), 0 // the line is the sample's, and would split the function
	}
	if match := plain.FindStringSubmatch(timer); match != nil {
		timer = match[1] + match[2]
	}
	if timer == "Loop:" || strings.HasPrefix(timer, "Loop: ") && source.File != "" {
		timer = cct.LoopName(source.String())
	}
	f := readkit.TimerFrame(timer)
	f.Source = source
	return f
}

// openMPStates are tried in order on the names that OMPT and the collector interface give.
var openMPStates = []struct {
	name  *regexp.Regexp
	state cct.State
}{
	{regexp.MustCompile(`(?i)^OpenMP_\w*task(_?wait|group)`), cct.WaitThread},
	{regexp.MustCompile(`(?i)^OpenMP_(\w*barrier|sync_region|idle|thread_type_ompt_thread_worker)`), cct.WaitTeam},
	{regexp.MustCompile(`(?i)^OpenMP_(mutex_wait|\w*(lock|critical|ordered|atomic)\w*_wait|wait_)`), cct.WaitLock},
	{regexp.MustCompile(`(?i)^OpenMP_(create|schedule|suspend|steal|finish)_task`), cct.InRuntime},
}

// opariPhase finds the phase in "for (barrier enter/exit) [OpenMP location: ...]". Depending on how TAU was
// built, a timer may instead be named by the phase alone, or by the construct alone.
var opariPhase = regexp.MustCompile(`^(?:[^(\[]*\(([^)]*)\)|([^(\[]*?)) *\[OpenMP`)

// opariStates has the phases that are no work. The code that a construct guards is in the phase begin/end,
// inside its enter/exit, so the own time of the latter is spent getting in.
var opariStates = map[string]cct.State{
	"barrier enter/exit": cct.WaitTeam, "barrier": cct.WaitTeam, "implicit barrier": cct.WaitTeam,
	"implicit barrier enter/exit": cct.WaitTeam,
	"taskwait begin/end":          cct.WaitThread, "taskwait": cct.WaitThread,
	"critical enter/exit": cct.WaitLock, "ordered enter/exit": cct.WaitLock,
	"omp_set_lock": cct.WaitLock, "omp_set_nest_lock": cct.WaitLock,
	"parallel fork/join": cct.InRuntime, "single enter/exit": cct.InRuntime, "sections enter/exit": cct.InRuntime,
	"atomic enter/exit": cct.InRuntime, "atomic": cct.InRuntime,
	"flush enter/exit": cct.InRuntime, "flush": cct.InRuntime,
	"task create begin/end": cct.InRuntime, "untied task create begin/end": cct.InRuntime,
}

func openMPState(timer string) cct.State {
	for _, o := range openMPStates {
		if o.name.MatchString(timer) {
			return o.state
		}
	}
	match := opariPhase.FindStringSubmatch(timer)
	if match == nil {
		return readkit.ByRules
	}
	phase := match[1] + match[2]
	if state, listed := opariStates[phase]; listed {
		return state
	}
	if strings.HasPrefix(phase, "omp_") { // the other calls on locks
		return cct.InRuntime
	}
	return readkit.ByRules
}

// stateOf says what a thread does during a timer's own time.
func stateOf(timer, name, groups string) cct.State {
	in := func(group string) bool {
		return slices.ContainsFunc(strings.Split(groups, "|"), func(g string) bool {
			return strings.TrimSpace(g) == group
		})
	}
	switch {
	case name == "MPI Collective Sync": // the barrier that TAU puts before a collective, to measure the wait
		return cct.WaitCollective
	case mpiCall.MatchString(name) && (in("MPI") || in("TAU_MESSAGE")):
		return readkit.MPIState(name)
	case strings.HasPrefix(name, "shmem_") && in("TAU_MESSAGE"):
		return readkit.SHMEMState(name)
	case in("TAU_IO"):
		return cct.InIO
	case inOpenMP.MatchString(timer):
		return openMPState(timer)
	}
	return readkit.ByRules
}

func blockingCall(timer string) bool {
	name, _, _ := strings.Cut(timer, "(")
	return strings.HasPrefix(name, "MPI_") &&
		(readkit.MPIState(name) == cct.WaitMessage || readkit.MPIState(name) == cct.WaitCollective)
}
