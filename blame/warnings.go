package blame

// Warnings about causes outside the code, and about what the data cannot show.

import (
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/numlist"
	"github.com/hpcimb/hpcimb/internal/report/advice"
)

// some names workers of the analysis as a part of the whole run.
func (a *analysis) some(workers ...int) advice.Workers {
	return advice.Workers{All: a.run.Workers, Chosen: a.inRun(workers)}
}

func (a *analysis) tooFewSamples() []cct.Warning {
	const enough = 50 // with fewer, an error bar is a quarter of the run
	var busiest float64
	for w := range a.totals {
		// Threads that fight over a lock may do next to no work, however long they run.
		busiest = max(busiest, a.totals[w].sum(func(s cct.State) bool {
			return s.Useful() || s == cct.InRuntime || s == cct.Communicating || s == cct.WaitLock
		}))
	}
	if samples := busiest / a.period; samples < enough && !a.run.Timed() {
		return []cct.Warning{advice.FewSamples(int(samples), enough, a.stretch)}
	}
	return nil
}

func (a *analysis) blindSpots(verdicts []*verdict) []cct.Warning {
	if a.run.Unordered() && !a.run.Traced { // its format has no traces to ask for, and its reader has said so
		return nil
	}
	if !a.run.Traced && len(a.workers) > 1 {
		return []cct.Warning{advice.NoTraces()}
	}
	const notable = 0.05
	for _, v := range verdicts {
		if v.unaligned > notable*a.measured {
			return []cct.Warning{advice.UnalignedSamples(v.unaligned)}
		}
	}
	return nil
}

// oversubscribed goes by where workers were allowed to run, and by their time without a CPU.
func (a *analysis) oversubscribed(waste float64) []cct.Warning {
	// Shares of a worker's life: one that is notable by itself, and one that is if it could explain the waste.
	const notable, suspicious = 0.15, 0.05
	const leastSamples = 10 // a briefer wait for a core happens in any run
	var queued []int
	var most float64
	for w, worker := range a.workers {
		seconds := worker.Queued.Seconds()
		share := seconds / max(worker.End.Sub(worker.Start).Seconds(), a.period)
		explainsWaste := share > suspicious && waste > suspicious*a.measured && seconds > waste/2
		if seconds > leastSamples*a.period && (share > notable || explainsWaste) {
			queued, most = append(queued, w), max(most, share)
		}
	}
	for _, workers := range a.hosts() {
		cores, sharing := map[int]bool{}, map[string][]int{}
		for _, w := range workers {
			if list, err := numlist.Parse(a.workers[w].CPUs); err == nil {
				sharing[a.workers[w].CPUs] = append(sharing[a.workers[w].CPUs], w)
				for core := range list.Below(numlist.MaxCores) {
					cores[core] = true
				}
			}
		}
		for _, w := range workers {
			if cpus := a.workers[w].CPUs; len(sharing[cpus]) > 1 && !strings.ContainsAny(cpus, ",-") {
				return []cct.Warning{advice.PinnedTogether(a.some(sharing[cpus]...), cpus, a.workers[w].Host)}
			}
		}
		if len(cores) > 0 && len(workers) > len(cores) {
			return []cct.Warning{advice.TooFewCores(len(workers), len(cores), a.workers[workers[0]].Host)}
		}
	}
	if len(queued) > 0 {
		return []cct.Warning{advice.Queued(a.some(queued...), min(most, 1))}
	}
	return nil
}
