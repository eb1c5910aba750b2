package measurement

import (
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// Children that were not measured are told of once they take this part of what was, and this
// many periods. Less is the helper commands of any script, and the ends of processes.
const (
	notableShare   = 0.1
	notablePeriods = 25
)

// noteUnmeasured warns of the threads and processes that the rank's files lack. The messages
// hold no figure, so that those of all ranks are one.
func (d *decoder) noteUnmeasured() {
	p := d.profile
	warn := func(message string) {
		p.Warnings = append(p.Warnings, cct.Warning{Code: "unmeasured", Message: message})
	}
	if p.Lost[cct.UnmeasuredThreads] > 0 {
		warn("some threads were not sampled, so their work is missing: they were started by clone or by libc itself, " +
			"or a limit left the agent no room for them; if one is set, raise `ulimit -v`, `-d` or `-i`")
	}
	measured := time.Duration(totalCPU(p.Threads, len(p.Metrics)))
	var missing time.Duration
	for _, r := range d.family {
		missing = max(missing, r.cpu-measured)
	}
	if missing > notablePeriods*p.Period && missing.Seconds() > notableShare*measured.Seconds() {
		p.Lost[cct.MillisecondsInUnmeasuredChildren] = missing.Milliseconds()
		p.Unmeasured = d.unmeasuredUsage()
		warn("much of the CPU time was in child processes that were not measured, so only its sum is known: " +
			"they lived for under 10 ms each, are static or setuid, or cleared their environment")
	}
}
