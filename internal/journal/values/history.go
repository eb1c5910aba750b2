package values

import (
	"math"
	"slices"
	"sort"
)

// History is one rank's steps, and what it recorded in each.
type History struct {
	team
	logs []*log
}

// History returns nil for a rank that did not mark the usual number of steps. It may be called concurrently.
func (s *Set) History(rank int) *History {
	if r := s.ranks[rank]; r != nil && r.steps == s.steps && s.steps > 0 {
		logs := r.decode(true)
		return &History{stepsOf(logs), logs}
	}
	return nil
}

// Of returns the marks that a worker goes by, on its own clock.
func (h *History) Of(thread int) Marks {
	if own := h.own[thread]; own != nil {
		return own
	}
	return h.Marks
}

// Stretch is the steps from First to Last.
type Stretch struct{ First, Last uint64 }

// Sums gives visit the sum of each value on each thread in each of some stretches, which
// ascend and do not start with step 1. A stretch without records has NaN.
func (h *History) Sums(stretches []Stretch, visit func(name string, thread int, sums []float64)) {
	for _, l := range h.logs {
		marks := h.Of(l.thread)
		for _, t := range l.values {
			if len(t.batches) == 0 {
				continue
			}
			sums := slices.Repeat([]float64{math.NaN()}, len(stretches))
			for _, b := range t.batches {
				step := marks.done(b.from) + 1
				i := sort.Search(len(stretches), func(i int) bool { return stretches[i].Last >= step })
				if i < len(stretches) && stretches[i].First <= step && b.records > 0 {
					sums[i] = Add(sums[i], b.sum)
				}
			}
			visit(t.name, l.thread, sums)
		}
	}
}

// Add adds two numbers, of which NaN stands for none.
func Add(x, y float64) float64 {
	switch {
	case math.IsNaN(x):
		return y
	case math.IsNaN(y):
		return x
	}
	return x + y
}
