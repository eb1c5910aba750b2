package blame

import (
	"maps"
	"math"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// Options steer an analysis. The zero value gives the defaults.
type Options struct {
	// Rules should be those that the data was merged with; nil means the built-in ones.
	Rules *Rules
}

// cell is a worker's exclusive time at one node and in one state.
type cell struct {
	node    nodeID
	state   cct.State
	seconds float64
}

// byState holds seconds for each state.
type byState [cct.NumStates]float64

func (b *byState) sum(counts func(cct.State) bool) (total float64) {
	for state, seconds := range b {
		if counts(cct.State(state)) {
			total += seconds
		}
	}
	return total
}

func anyState(cct.State) bool { return true }

// forThreads reports whether a state is a wait for threads of the same rank.
func forThreads(s cct.State) bool { return s >= cct.WaitTeam && s <= cct.Absent }

type analysis struct {
	data       metrics.Data
	run        *cct.Run
	outline    *outline
	workers    []cct.Worker
	ranks      [][]int // the workers of each rank
	start, end cct.Time
	elapsed    float64
	period     float64

	totals []byState // for each worker
	means  []byState // over workers, exclusive, for each node
}

// Analyse returns the verdict on a merged measurement.
func Analyse(data metrics.Data, o Options) (*Report, error) {
	a, err := newAnalysis(data, o)
	if err != nil {
		return nil, err
	}
	e, err := a.fromProfiles(a.cells)
	if err != nil {
		return nil, err
	}
	r := &Report{Schema: Schema, Program: a.run.Program, Job: a.run.Job, ElapsedSeconds: a.elapsed,
		Ranks: len(a.ranks), Workers: len(a.workers), Method: "profiles",
		WasteSeconds: e.waste, WasteErrorSeconds: margin(e.variance[root]),
		Efficiency: a.efficiency(), OtherWaiting: a.otherWaiting(e.other), Quality: a.quality(),
		Warnings: append([]cct.Warning{}, a.run.Warnings...)}
	r.Warnings = append(r.Warnings, a.withoutDebugData()...)
	r.Findings, err = a.findings(a.handDown(e))
	return r, err
}

func newAnalysis(data metrics.Data, o Options) (*analysis, error) {
	var err error
	if o.Rules == nil {
		if o.Rules, err = NewRules(); err != nil {
			return nil, err
		}
	}
	a := &analysis{data: data, run: data.Run(), outline: newOutline(data.Tree(), o.Rules, nil)}
	a.workers, a.period = a.run.Workers, a.run.Period.Seconds()
	a.start, a.end = a.run.Interval()
	a.elapsed = a.end.Sub(a.start).Seconds()
	for w, worker := range a.workers {
		if w == 0 || worker.Rank != a.workers[w-1].Rank {
			a.ranks = append(a.ranks, nil)
		}
		a.ranks[len(a.ranks)-1] = append(a.ranks[len(a.ranks)-1], w)
	}
	grafts, err := a.findGrafts()
	if err != nil {
		return nil, err
	}
	if len(grafts) > 0 {
		a.outline = newOutline(data.Tree(), o.Rules, grafts)
	}
	return a, a.addUp()
}

// cells returns a worker's profile on the outline. The time for which its slot
// was empty, or its rank not there, is added as waiting.
func (a *analysis) cells(w int) ([]cell, error) {
	row, err := a.data.Row(w)
	if err != nil {
		return nil, err
	}
	cells := make([]cell, 0, len(row.Keys)+2)
	for i, key := range row.Keys {
		c := cell{a.outline.of[key.Context], key.State, float64(row.At(i)[cct.Wall]) / 1e9}
		if last := len(cells) - 1; last >= 0 && cells[last].node == c.node && cells[last].state == c.state {
			cells[last].seconds += c.seconds
		} else {
			cells = append(cells, c)
		}
	}
	life := a.workers[w].End.Sub(a.workers[w].Start).Seconds()
	return append(cells,
		cell{noThreadNode, cct.Absent, max(life-float64(row.Total(cct.Wall))/1e9, 0)},
		cell{noProcessNode, cct.WaitCollective, a.elapsed - life}), nil
}

func (a *analysis) addUp() error {
	a.totals, a.means = make([]byState, len(a.workers)), make([]byState, len(a.outline.nodes))
	for w := range a.workers {
		cells, err := a.cells(w)
		if err != nil {
			return err
		}
		for _, c := range cells {
			a.totals[w][c.state] += c.seconds
			a.means[c.node][c.state] += c.seconds / float64(len(a.workers))
		}
	}
	return nil
}

// mean returns each node's exclusive mean time in the states that count.
func (a *analysis) mean(counts func(cct.State) bool) []float64 {
	values := a.outline.vector()
	for id := range values {
		values[id] = a.means[id].sum(counts)
	}
	return values
}

func (a *analysis) efficiency() Efficiency {
	var sum, most float64
	for w := range a.totals {
		useful := a.totals[w].sum(cct.State.Useful)
		sum, most = sum+useful, max(most, useful)
	}
	if most == 0 {
		return Efficiency{LoadBalance: 1}
	}
	e := Efficiency{LoadBalance: sum / float64(len(a.totals)) / most, Communication: min(most/a.elapsed, 1)}
	e.Parallel = e.LoadBalance * e.Communication
	return e
}

func (a *analysis) quality() Quality {
	q := a.run.Quality
	quality := Quality{Samples: q.Samples, Unwound: 1, ExcludedThreads: q.ExcludedThreads, RateHz: 1 / a.period,
		Lost: map[string]int64{}, DroppedContexts: q.DroppedContexts}
	maps.Copy(quality.Lost, q.Lost)
	if q.Samples > 0 {
		quality.Unwound -= float64(q.Partial) / float64(q.Samples)
	}
	return quality
}

// noise is the variance of a worker's measured time in some part of the run, if
// each sample falls into that part by chance.
func (a *analysis) noise(seconds float64) float64 {
	return a.period * seconds * max(1-seconds/a.elapsed, 0)
}

// margin is the half-width of a 95% interval.
func margin(variance float64) float64 { return 1.96 * math.Sqrt(variance) }
