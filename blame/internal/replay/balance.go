package replay

import (
	"math"
	"slices"
	"time"
)

// Sum adds up the durations of a span.
func (d Durations) Sum(s Span) (sum time.Duration) {
	for _, piece := range d[s.First:s.End] {
		sum += piece
	}
	return sum
}

// Scale multiplies the durations in place.
func (d Durations) Scale(factor float64) {
	for i := range d {
		d[i] = time.Duration(factor * float64(d[i]))
	}
}

// mean returns the members' mean sum in a phase, and their weight.
func (w *Window) mean(work Durations, p Phase) (mean time.Duration, weight float64) {
	var sum float64
	for _, s := range p {
		sum += w.Weights[s.Lane] * float64(work.Sum(s))
		weight += w.Weights[s.Lane]
	}
	return time.Duration(math.Round(sum / weight)), weight
}

// Extent returns the mean and the greatest of the members' sums in a phase.
func (w *Window) Extent(work Durations, p Phase) (mean, most time.Duration) {
	mean, _ = w.mean(work, p)
	for _, s := range p {
		most = max(most, work.Sum(s))
	}
	return mean, max(most, mean)
}

// Balancer returns a copy of some work in which each member of a phase has the mean.
type Balancer func(work Durations) Durations

// Balanced returns the shortest run of the work that is made with a balancer. There are two ways to give a member
// more or less. Scaling all its pieces suits a domain that is divided anew. Changing its last pieces suits jobs that a
// master hands out, since the earlier ones then keep the order in which the master served them.
func (w *Window) Balanced(work func(Balancer) Durations, costs Costs) *Times {
	best := w.Run(work(w.Even), costs)
	if slices.ContainsFunc(w.Phases, func(p Phase) bool {
		return slices.ContainsFunc(p, func(s Span) bool { return s.End-s.First > 1 })
	}) {
		if other := w.Run(work(w.balancer(changeLast)), costs); other.Length() < best.Length() {
			return other
		}
	}
	return best
}

// Even scales the pieces of each member of a phase to the mean, in a copy.
func (w *Window) Even(work Durations) Durations { return w.balancer(scale)(work) }

func (w *Window) balancer(change func(pieces Durations, from, to time.Duration)) Balancer {
	return func(work Durations) Durations {
		even := slices.Clone(work)
		for _, p := range w.Phases {
			mean, _ := w.mean(work, p)
			for _, s := range p {
				change(even[s.First:s.End], work.Sum(s), mean)
			}
		}
		return even
	}
}

func scale(pieces Durations, from, to time.Duration) {
	for i, piece := range pieces[:len(pieces)-1] {
		pieces[i] = time.Duration(float64(piece) * float64(to) / float64(max(from, 1)))
		from, to = from-piece, max(to-pieces[i], 0)
	}
	pieces[len(pieces)-1] = to
}

func changeLast(pieces Durations, from, to time.Duration) {
	for i, piece := range slices.Backward(pieces) {
		pieces[i] = max(piece+to-from, 0)
		from += pieces[i] - piece
	}
}

// Outcome compares a window as it ran, with a core for each worker, and balanced.
type Outcome struct {
	Own, Even *Times
	// Path is that of Own. Mean has the weights of the pieces that it would hold instead if they were equal.
	Path Path
	Mean []float64
}

// Judge replays a window both ways.
func (w *Window) Judge() *Outcome {
	work, costs := w.Work(), OwnCosts
	o := &Outcome{Own: w.Run(work, costs), Mean: make([]float64, len(work))}
	o.Even = w.Balanced(func(balance Balancer) Durations { return balance(work) }, costs)
	o.Path = o.Own.Path()
	for _, p := range w.Phases {
		// Where members work in turn, the path passes through a phase more than once.
		mean, weight := w.mean(work, p)
		passes := o.Even.Work.OnPath(o.Path.Work, p) / max(mean, 1).Seconds()
		for _, s := range p {
			for e := s.First; e < s.End; e++ {
				o.Mean[e] = passes * w.Weights[s.Lane] / weight
			}
		}
	}
	return o
}

// OnPath returns the seconds of a phase that lie on a path with the given shares.
func (d Durations) OnPath(shares []float64, p Phase) (seconds float64) {
	for _, s := range p {
		for e := s.First; e < s.End; e++ {
			seconds += shares[e] * d[e].Seconds()
		}
	}
	return seconds
}

// Waste returns the seconds that balance saves. They are negative if it does harm.
func (o *Outcome) Waste() float64 { return (o.Own.Length() - o.Even.Length()).Seconds() }

// Excess returns the seconds by which the path is longer in a phase than it would be if that were even.
func (o *Outcome) Excess(p Phase) float64 {
	return o.Own.Work.OnPath(o.Path.Work, p) - o.Even.Work.OnPath(o.Path.Work, p)
}

// Rotation sees how often the late member changes. The zero value is ready.
type Rotation struct {
	// Jumps counts the phases in which none that was late before is nearly so now. Jumping has their imbalance in
	// seconds, and Imbalance that of all phases.
	Jumps              int
	Jumping, Imbalance float64
	// Steady is the part of the imbalance that the members' totals show, if clocks took those.
	Steady float64
	late   map[int32][]int // the ranks, by the site that ended the phase
}

// Watch takes in some phases of the next window.
func (r *Rotation) Watch(w *Window, phases []Phase, work Durations) {
	if r.late == nil {
		r.late = map[int32][]int{}
	}
	for _, p := range phases {
		mean, most := w.Extent(work, p)
		if most == mean {
			continue
		}
		site := w.Events[p[0].End-1].Site
		before, late := r.late[site], []int(nil)
		jumped := before != nil
		for _, s := range p {
			if own := work.Sum(s); 2*own >= most+mean-1 {
				_, wasLate := slices.BinarySearch(before, w.Lanes[s.Lane].Rank)
				jumped = jumped && !wasLate
				if own == most {
					late = append(late, w.Lanes[s.Lane].Rank)
				}
			}
		}
		r.late[site] = late
		r.Imbalance += (most - mean).Seconds()
		if jumped {
			r.Jumps++
			r.Jumping += (most - mean).Seconds()
		}
	}
}

// Add adds the counts of another team.
func (r *Rotation) Add(o Rotation) {
	r.Jumps += o.Jumps
	r.Jumping += o.Jumping
	r.Imbalance += o.Imbalance
}
