package replay

import (
	"iter"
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

// Shares yields the spans of each member that has any in a phase.
func (w *Window) Shares(p Phase) iter.Seq[Phase] {
	return func(yield func(Phase) bool) {
		for len(p) > 0 {
			n := 1
			for w.wholes != nil && n < len(p) && w.Members[p[n].Lane] == w.Members[p[0].Lane] {
				n++
			}
			if !yield(p[:n]) {
				return
			}
			p = p[n:]
		}
	}
}

// Total adds up the durations of some spans.
func (d Durations) Total(spans Phase) (sum time.Duration) {
	for _, s := range spans {
		sum += d.Sum(s)
	}
	return sum
}

// Whole returns the weight of a lane's team, or its own if it is a rank's.
func (w *Window) Whole(lane int32) float64 {
	if w.wholes == nil {
		return w.Weights[lane]
	}
	return w.wholes[lane]
}

// weight returns that of a phase's members, with any workers of their team that have no part in it.
func (w *Window) weight(p Phase) (weight float64) {
	if w.wholes != nil {
		return w.wholes[p[0].Lane]
	}
	for _, s := range p {
		weight += w.Weights[s.Lane]
	}
	return weight
}

// mean returns the members' mean sum in a phase.
func (w *Window) mean(work Durations, p Phase) time.Duration {
	var sum float64
	for _, s := range p {
		sum += w.Weights[s.Lane] * float64(work.Sum(s))
	}
	return time.Duration(math.Round(sum / w.weight(p)))
}

// Extent returns the mean and the greatest of the members' sums in a phase.
func (w *Window) Extent(work Durations, p Phase) (mean, most time.Duration) {
	mean = w.mean(work, p)
	for share := range w.Shares(p) {
		most = max(most, work.Total(share))
	}
	return mean, max(most, mean)
}

// RankWork returns the pieces of Ranks, given those of the threads.
func (w *Window) RankWork(work Durations) Durations {
	means := make(Durations, len(w.Ranks.Events))
	for k, p := range w.Phases {
		means[w.inRanks[k]] = w.mean(work, p)
	}
	return means
}

// InRanks returns a phase's piece in Ranks.
func (w *Window) InRanks(phase int) int32 { return w.inRanks[phase] }

// Balancer returns a copy of some work in which each member of a phase has the mean.
type Balancer func(work Durations) Durations

// Balanced returns the shortest run of the work that is made with a balancer. There are two ways to give a member
// more or less. Scaling all its pieces suits a domain that is divided anew. Changing its last pieces suits jobs that a
// master hands out, since the earlier ones then keep the order in which the master served them.
func (w *Window) Balanced(work func(Balancer) Durations, costs Costs) *Times {
	return w.shortest(work, costs, w.Ranks)
}

func (w *Window) shortest(work func(Balancer) Durations, costs Costs, ranks *Window) *Times {
	best := w.Run(work(w.balancer(scale, ranks)), costs)
	if w.wholes != nil || slices.ContainsFunc(w.Phases, func(p Phase) bool {
		return slices.ContainsFunc(p, func(s Span) bool { return s.End-s.First > 1 })
	}) {
		if other := w.Run(work(w.balancer(changeLast, ranks)), costs); other.Length() < best.Length() {
			return other
		}
	}
	return best
}

// Even scales the pieces of each member of a phase to the mean, in a copy.
func (w *Window) Even(work Durations) Durations { return w.balancer(scale, w.Ranks)(work) }

// balancer balances the ranks too, unless they are nil.
func (w *Window) balancer(change func(pieces Durations, from, to time.Duration), ranks *Window) Balancer {
	return func(work Durations) Durations {
		even := slices.Clone(work)
		var means, pieces Durations
		if ranks != nil {
			means = ranks.balancer(change, nil)(w.RankWork(work))
		}
		for k, p := range w.Phases {
			mean := w.mean(work, p)
			if ranks != nil {
				mean = means[w.inRanks[k]]
			}
			for share := range w.Shares(p) {
				pieces = pieces[:0]
				for _, s := range share {
					pieces = append(pieces, work[s.First:s.End]...)
				}
				change(pieces, work.Total(share), mean)
				done := 0
				for _, s := range share {
					done += copy(even[s.First:s.End], pieces[done:])
				}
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
