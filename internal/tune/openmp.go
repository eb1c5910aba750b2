package tune

import (
	"fmt"
	"os"
	"slices"
)

const (
	scheduleVariable = "OMP_SCHEDULE"
	bindVariable     = "OMP_PROC_BIND"
	waitVariable     = "OMP_WAIT_POLICY"
	// The largest chunks to try, if the loops' sizes are unknown, and whatever they are.
	usualChunk, largestChunk = 256, 16384
)

func defaultKnobs() []Knob {
	return []Knob{
		{Name: scheduleVariable, Values: schedules(usualChunk), Default: true},
		{Name: bindVariable, Values: []string{"spread", "close", "false"}, Default: true},
		{Name: waitVariable, Values: []string{"passive", "active"}, Default: true},
	}
}

// schedules lists those with chunks up to a size, the likeliest to differ first.
func schedules(most uint64) []string {
	values := []string{"dynamic,1", "static", "guided", "static,1"}
	for _, chunk := range []uint64{16, 4, 256, 64, 4096, 1024, largestChunk} {
		if chunk <= most {
			values = append(values, fmt.Sprint("dynamic,", chunk))
		}
	}
	for chunk := uint64(16); chunk <= min(most, 256); chunk *= 16 {
		values = append(values, fmt.Sprint("static,", chunk), fmt.Sprint("guided,", chunk))
	}
	return values
}

// openMP is what one run did with OpenMP.
type openMP struct {
	doubt string // why the run could not tell; then nothing else is set
	used  bool
	// Of the loops with schedule(runtime): the schedules that they had, and a thread's largest share of iterations.
	schedules []string
	share     uint64
	// crowded says that ranks on one host may run on the same CPUs.
	crowded bool
}

// fit leaves out the default knobs and values that cannot matter, or would do harm.
func (p *Plan) fit(use openMP) {
	if k := p.knob(bindVariable); k != nil && k.Default && k.Baseline == nil && os.Getenv("OMP_PLACES") == "" {
		k.Values = slices.DeleteFunc(k.Values, func(v string) bool { return v == "false" }) // as it is already
	}
	switch k := p.knob(scheduleVariable); {
	case use.doubt != "":
		p.warn("openmp_unknown", "cannot tell whether a loop uses schedule(runtime), as "+use.doubt+
			"; the OpenMP knobs are searched all the same")
	case !use.used:
		p.leaveOut("no_openmp", "the program ran no OpenMP region, and no loop uses schedule(runtime)",
			"--knob names other things to vary", scheduleVariable, bindVariable, waitVariable)
	case len(use.schedules) == 0:
		p.leaveOut("no_runtime_schedule", "no loop uses schedule(runtime) in this run",
			"add that clause to the loops whose schedule is to be tuned", scheduleVariable)
	case k != nil && k.Default:
		k.Values = slices.DeleteFunc(schedules(use.share/2), func(v string) bool {
			return slices.Equal(use.schedules, []string{v})
		})
	}
	if k := p.knob(bindVariable); use.used && use.crowded && k != nil && k.Default {
		p.leaveOut("shared_cpus", "ranks share their CPUs, and would all bind their threads to the same ones",
			"have the launcher give each rank its own, as with --map-by slot:PE=4", bindVariable)
	}
}
