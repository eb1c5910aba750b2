package blame

// Warnings about causes outside the code, and about what the data cannot show.

import (
	"fmt"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/ranges"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

func warn(code, format string, args ...any) []cct.Warning {
	return []cct.Warning{{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func (a *analysis) words(workers []int) string {
	return textfmt.Workers(a.run.Workers, a.inRun(workers))
}

func (a *analysis) tooFewSamples(narrowed bool) []cct.Warning {
	const enough = 50 // with fewer, an error bar is a quarter of the run
	var busiest float64
	for w := range a.totals {
		// Threads that fight over a lock may do next to no work, however long they run.
		busiest = max(busiest, a.totals[w].sum(func(s cct.State) bool {
			return s.Useful() || s == cct.InRuntime || s == cct.Communicating || s == cct.WaitLock
		}))
	}
	if samples := busiest / a.period; samples < enough && !a.run.Timed() {
		remedy := "measure a longer run"
		if narrowed {
			remedy = "choose more of the run"
		}
		return warn(fewSamples, "the busiest worker was active for about %s, and a verdict needs %d; "+
			"%s, or sample at a higher rate (`run --rate`)", textfmt.Count(int(samples), "sample"), enough, remedy)
	}
	return nil
}

func (a *analysis) blindSpots(verdicts []*verdict) []cct.Warning {
	if a.run.Unordered() && !a.run.Traced { // its format has no traces to ask for, and its reader has said so
		return nil
	}
	if !a.run.Traced && len(a.workers) > 1 {
		return warn("no_traces",
			"without traces, an imbalance that moves between workers is not seen, nor who holds a lock, "+
				"and work done in turn looks like communication or overhead; measure and merge without --no-traces")
	}
	const notable = 0.05
	for _, v := range verdicts {
		if v.unaligned > notable*a.measured {
			return warn("unaligned_samples",
				"%s of waits were briefer than a sample, and workers were not sampled at the same instants, "+
					"so an imbalance that moves between them could hide there; "+
					"a higher rate (`run --rate`) would show it", textfmt.Seconds(v.unaligned))
		}
	}
	return nil
}

// oversubscribed goes by where workers were allowed to run, and by their time without a CPU.
func (a *analysis) oversubscribed(waste float64) []cct.Warning {
	const code, notable, telling = "oversubscribed", 0.15, 0.05
	const effect = "a worker without a core looks slow, so the verdict may be the scheduler's doing"
	var queued []int
	var most float64
	for w, worker := range a.workers {
		seconds := worker.Queued.Seconds()
		share := seconds / max(worker.End.Sub(worker.Start).Seconds(), a.period)
		explainsWaste := share > telling && waste > telling*a.measured && seconds > waste/2
		if seconds > 10*a.period && (share > notable || explainsWaste) {
			queued, most = append(queued, w), max(most, share)
		}
	}
	for _, workers := range a.hosts() {
		cores, sharing := map[int]bool{}, map[string][]int{}
		for _, w := range workers {
			if list, err := ranges.Parse(a.workers[w].CPUs); err == nil {
				sharing[a.workers[w].CPUs] = append(sharing[a.workers[w].CPUs], w)
				for core := range list.Below(ranges.MaxCores) {
					cores[core] = true
				}
			}
		}
		for _, w := range workers {
			if cpus := a.workers[w].CPUs; len(sharing[cpus]) > 1 && !strings.ContainsAny(cpus, ",-") {
				return warn(code, "%s are pinned to one core (core %s on %s), and %s; check the binding: "+
					"--bind-to and --map-by ...:PE=N "+
					"for mpirun, --cpus-per-task for srun, OMP_PLACES or taskset", a.words(sharing[cpus]), cpus,
					a.workers[w].Host, effect)
			}
		}
		if len(cores) > 0 && len(workers) > len(cores) {
			return warn(code, "%d workers share %s on %s, and %s; run at most one for each core",
				len(workers), textfmt.Count(len(cores), "core"), a.workers[workers[0]].Host, effect)
		}
	}
	if len(queued) > 0 {
		return warn(code, "%s could have run but had no core for up to %s of the time, and %s; "+
			"check the binding, other programs on the host, and a container's CPU limit", a.words(queued),
			textfmt.Percent(min(most, 1)), effect)
	}
	return nil
}
