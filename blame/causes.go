package blame

// Warnings about causes outside the code, and about what the data cannot show.

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/ranges"
)

func warn(code, format string, args ...any) []cct.Warning {
	return []cct.Warning{{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func (a *analysis) words(workers []int) string { return human.Workers(a.run.Workers, a.inRun(workers)) }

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
			"%s, or sample at a higher rate (`run --rate`)", human.Count(int(samples), "sample"), enough, remedy)
	}
	return nil
}

func (a *analysis) blindSpots(verdicts []*verdict) []cct.Warning {
	if !a.run.Traced && len(a.workers) > 1 {
		return warn("no_traces", "without traces, an imbalance that moves between workers is not seen, nor who holds a lock, "+
			"and work done in turn looks like communication or overhead; measure and merge without --no-traces")
	}
	const notable = 0.05
	for _, v := range verdicts {
		if v.unaligned > notable*a.measured {
			return warn("unaligned_samples", "%s of waits were briefer than a sample, and workers were not sampled at the same instants, "+
				"so an imbalance that moves between them could hide there; a higher rate (`run --rate`) would show it", human.Seconds(v.unaligned))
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
				return warn(code, "%s are pinned to one core (core %s on %s), and %s; check the binding: --bind-to and --map-by ...:PE=N "+
					"for mpirun, --cpus-per-task for srun, OMP_PLACES or taskset", a.words(sharing[cpus]), cpus, a.workers[w].Host, effect)
			}
		}
		if len(cores) > 0 && len(workers) > len(cores) {
			return warn(code, "%d workers share %s on %s, and %s; run at most one for each core",
				len(workers), human.Count(len(cores), "core"), a.workers[workers[0]].Host, effect)
		}
	}
	if len(queued) > 0 {
		return warn(code, "%s could have run but had no core for up to %s of the time, and %s; "+
			"check the binding, other programs on the host, and a container's CPU limit", a.words(queued), human.Percent(min(most, 1)), effect)
	}
	return nil
}

// mainFunctions returns the functions with most work of their own, none within another.
func (a *analysis) mainFunctions() []nodeID {
	const notable, most = 0.05, 6
	own := a.mean(func(s cct.State) bool { return s == cct.Working })
	for id := len(own) - 1; id > 0; id-- {
		if n := a.outline.nodes[id]; n.library != user || n.frame.Kind == cct.Loop {
			own[n.parent], own[id] = own[n.parent]+own[id], 0
		}
	}
	var nodes []nodeID
	for id, total := len(own)-1, floats.Sum(own); id > 0; id-- {
		if own[id] > notable*total && !slices.ContainsFunc(nodes, func(below nodeID) bool { return a.outline.contains(nodeID(id), below) }) {
			nodes = append(nodes, nodeID(id))
		}
	}
	slices.SortStableFunc(nodes, func(x, y nodeID) int { return cmp.Compare(own[y], own[x]) })
	return nodes[:min(len(nodes), most)]
}

// slowestCore is about what a small or throttled core takes longer by. Beyond it, a worker has more to do.
const slowestCore = 2.5

// slowInEverything looks for workers that take longer by one factor in all the main functions.
func (a *analysis) slowInEverything(nodes []nodeID, in map[nodeID]times) []cct.Warning {
	if len(nodes) < 2 || len(a.workers) < 2 {
		return nil
	}
	var loads [][]float64
	for _, id := range nodes {
		loads = append(loads, in[id].useful)
	}
	usual := make([]float64, len(nodes))
	for i := range usual {
		usual[i] = stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(loads[i])), nil)
	}
	var slow []int
	var factors []float64
	for w := range a.workers {
		if factor := a.commonFactor(loads, usual, w); factor > 0 {
			slow, factors = append(slow, w), append(factors, factor)
		}
	}
	if len(slow) == 0 {
		return nil
	}
	factor, hosts := stat.Mean(factors, nil), a.hosts()
	for _, workers := range hosts {
		if len(hosts) > 1 && len(workers) > 1 && 2*len(slow) > len(workers) &&
			!slices.ContainsFunc(slow, func(w int) bool { return a.workers[w].Host != a.workers[workers[0]].Host }) {
			return warn("slow_host", "host %s takes %.2f times as long as the others in each of the %d main functions alike, "+
				"which points to the host and not to the code; run once without it", a.workers[slow[0]].Host, factor, len(nodes))
		}
	}
	if factor > slowestCore {
		return nil
	}
	return warn("slow_worker", "on %s each of the %d main functions takes about %.2f times as long as on the others, "+
		"all alike: there is more data there, or a slower or shared core; if it is the core, the slowness moves when the binding does",
		a.words(slow), len(nodes), factor)
}

// commonFactor returns by how much a worker is slower in all the nodes alike, or 0.
func (a *analysis) commonFactor(loads [][]float64, usual []float64, w int) float64 {
	const slower, alike = 1.1, 0.15
	var own float64
	for i := range usual {
		own += loads[i][w]
	}
	if floats.Min(usual) == 0 {
		return 0
	}
	factor := own / floats.Sum(usual)
	for i := range usual {
		noise := math.Sqrt(a.noise(loads[i][w])+factor*factor*a.noise(usual[i])) / usual[i]
		if ratio := loads[i][w] / usual[i]; factor < slower || ratio < 1+max(noise, (factor-1)/2) || math.Abs(ratio-factor) > alike*(factor-1)+2*noise {
			return 0
		}
	}
	return factor
}
