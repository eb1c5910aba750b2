package blame

// One more pass over the traces of a program that marks steps or records values: who
// worked most in each range of steps, and how long each worker spent in each finding.

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/values"
)

const (
	// maxFollowed is how many findings are held against steps and values.
	maxFollowed = 8
	// maxStepPoints bounds the workers times the ranges in which values are held against time.
	maxStepPoints = 1 << 15
	// maxStepValues bounds the values that are.
	maxStepValues = 32
	// fewWorkers give so few points that a closer bound on their noise is worth a pass.
	fewWorkers = 64
)

// phase is the useful time in one range of steps.
type phase struct {
	most, least, mean float64
	heaviest          int
	paused            bool
	in, meanIn        []float64 // of the heaviest and of the mean worker, for each finding
}

// stay is a worker's time in a finding's code, and how often it was seen to enter.
type stay struct{ seconds, visits float64 }

// stays holds what values are held against.
type stays struct {
	whole     [][]stay // by worker and finding
	stretches []values.Stretch
	steps     [][]stay // by worker, and by finding and stretch; nil where it lacks the steps
	// sums has each value by recorder and stretch. Those are the workers, and then each rank's helpers.
	sums map[string][][]float64
}

// sheaf is what one rank adds.
type sheaf struct {
	rank   int
	ranges [][]stay // by thread, and by finding and range; all useful time and the pauses come after the findings
	sums   []stepSums
}

type stepSums struct {
	name     string
	recorder int
	sums     []float64
}

func (v *verdict) readPhases(nodes []nodeID) error {
	wanted := v.calendar != nil || len(v.recorded.Values) > 0 && len(nodes) > 0 && len(v.workers) <= fewWorkers
	if !wanted || !v.run.Traced || len(v.workers) == 1 {
		return nil
	}
	v.stays = &stays{whole: make([][]stay, len(v.workers)), steps: make([][]stay, len(v.workers)),
		sums: map[string][][]float64{}}
	if v.calendar != nil {
		v.phases = make([]phase, len(v.calendar.ranges))
		if len(v.recorded.Values) > 0 && len(nodes) > 0 {
			v.stays.stretches = v.calendar.sample(maxStepPoints / len(v.workers))
		}
	}
	owners := v.owners(nodes)
	v.meter.expect(legsCost * v.traceWork())
	return inOrder(v.jobs, len(v.ranks), func(s *sheaf, rank int) error {
		return v.reap(s, rank, owners, len(nodes))
	}, func(s *sheaf) {
		v.addSheaf(s, len(nodes))
		v.meter.advance(legsCost * v.traceWork() * v.weight(s.rank))
	})
}

// sample picks about so many ranges from all over the run, without step 1.
func (c *calendar) sample(most int) (picked []values.Stretch) {
	const least = 4
	for i, r := range c.ranges {
		// By the golden ratio, since a stride could keep step with a rotation.
		_, at := math.Modf(float64(i) * math.Phi)
		if r.First > 1 && at*float64(len(c.ranges)) < float64(max(most, least+2)) {
			picked = append(picked, r)
		}
	}
	return picked
}

// owners returns for each context a bit for each of some nodes that it is in.
func (a *analysis) owners(nodes []nodeID) []uint8 {
	var _ [8 - maxFollowed]struct{}
	owners := make([]uint8, len(a.scopes.of))
	for f, id := range nodes {
		for context, inside := range a.codeIn(id) {
			if inside {
				owners[context] |= 1 << f
			}
		}
	}
	return owners
}

// ruler measures spans against stretches of time, which ascend and do not overlap.
type ruler struct {
	from, to []cct.Time
	next     int
	stays    []stay // by finding and stretch
}

func newRuler(from, to []cct.Time, findings int) *ruler {
	return &ruler{from: from, to: to, stays: make([]stay, findings*len(from))}
}

// add counts a span for the findings whose bits are set, and as a visit for those that it enters.
func (r *ruler) add(start, end cct.Time, in, enters uint) {
	for r.next < len(r.to) && r.to[r.next] <= start {
		r.next++
	}
	for i := r.next; i < len(r.from) && r.from[i] < end; i++ {
		seconds := float64(min(end, r.to[i])-max(start, r.from[i])) / 1e9
		for f := 0; in>>f != 0; f++ {
			if s := &r.stays[f*len(r.from)+i]; in>>f&1 != 0 {
				s.seconds, s.visits = s.seconds+seconds, s.visits+float64(enters>>f&1)
			}
		}
	}
}

func (v *verdict) reap(s *sheaf, rank int, owners []uint8, findings int) error {
	*s = sheaf{rank: rank}
	team := v.ranks[rank]
	number := v.workers[team[0]].Rank
	var history *values.History
	if len(v.stays.stretches) > 0 {
		history = v.recorded.History(number)
	}
	for _, w := range team {
		rulers := []*ruler{newRuler([]cct.Time{math.MinInt64}, []cct.Time{math.MaxInt64}, findings+2)}
		// A span ends at its sample, and so on average half a period late.
		late := cct.Time(v.run.Period / 2)
		if v.calendar != nil {
			var edges []cct.Time
			for _, edge := range v.calendar.edges {
				edges = append(edges, edge+v.calendar.offsets[number]-late)
			}
			rulers = append(rulers, newRuler(edges[:len(edges)-1], edges[1:], findings+2))
		}
		if history != nil {
			var from, to []cct.Time
			for marks, i := history.Of(v.workers[w].Thread), 0; i < len(v.stays.stretches); i++ {
				from = append(from, marks.End(v.stays.stretches[i].First-1)-late)
				to = append(to, marks.End(v.stays.stretches[i].Last)-late)
			}
			rulers = append(rulers, newRuler(from, to, findings+2))
			v.stays.steps[w] = rulers[2].stays
		}
		if err := v.measure(w, rulers, owners, findings); err != nil {
			return err
		}
		v.stays.whole[w] = rulers[0].stays
		if v.calendar != nil {
			s.ranges = append(s.ranges, rulers[1].stays)
		}
	}
	if history != nil {
		history.Sums(v.stays.stretches, func(name string, thread int, sums []float64) {
			if i := slices.IndexFunc(team, func(w int) bool { return v.workers[w].Thread == thread }); i >= 0 {
				s.sums = append(s.sums, stepSums{name, team[i], sums})
			} else if thread == values.Helper {
				s.sums = append(s.sums, stepSums{name, len(v.workers) + rank, sums})
			}
		})
	}
	return nil
}

func (a *analysis) measure(w int, rulers []*ruler, owners []uint8, findings int) error {
	var before uint
	return a.eachSpan(w, func(start cct.Time, span cct.Span) bool {
		var in uint
		if span.State.Useful() {
			in = uint(owners[span.Context]) | 1<<findings
		} else if span.State == cct.InPause {
			in = 2 << findings
		}
		for i := 0; i < len(rulers) && in != 0; i++ {
			rulers[i].add(start, span.End, in, in&^before)
		}
		before = in
		return true
	})
}

func (v *verdict) addSheaf(s *sheaf, findings int) {
	n := len(v.phases)
	for thread, stays := range s.ranges {
		w := v.ranks[s.rank][thread]
		for i := range v.phases {
			p, work := &v.phases[i], toNanoseconds(stays[findings*n+i].seconds)
			if w == 0 {
				p.most, p.least, p.in, p.meanIn = -1, work, make([]float64, findings), make([]float64, findings)
			}
			p.paused = p.paused ||
				stays[(findings+1)*n+i].seconds > v.calendar.edges[i+1].Sub(v.calendar.edges[i]).Seconds()/4
			heaviest := work > p.most
			p.least, p.mean = min(p.least, work), p.mean+work/float64(len(v.workers))
			if heaviest {
				p.most, p.heaviest = work, w
			}
			for f := range findings {
				p.meanIn[f] += stays[f*n+i].seconds / float64(len(v.workers))
				if heaviest {
					p.in[f] = stays[f*n+i].seconds
				}
			}
		}
	}
	for _, own := range s.sums {
		all := v.stays.sums[own.name]
		if all == nil && len(v.stays.sums) < maxStepValues {
			all = make([][]float64, len(v.workers)+len(v.ranks))
			v.stays.sums[own.name] = all
		}
		if all != nil {
			all[own.recorder] = addKnown(all[own.recorder], own.sums)
		}
	}
}

// addKnown adds a list to another, which may be nil. NaN stands for no number.
func addKnown(to, more []float64) []float64 {
	if to == nil {
		return slices.Clone(more)
	}
	for i, number := range more {
		to[i] = values.Add(to[i], number)
	}
	return to
}
