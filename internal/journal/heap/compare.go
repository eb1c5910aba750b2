package heap

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Change is how the heaps of two runs differ.
type Change struct {
	Peak      Pair `json:"peak"` // of each run's heaviest rank
	Allocated Pair `json:"allocated"`
	// Leaked is nil if a rank has no process that ran its course.
	Leaked *Pair `json:"leaked"`
	// Contexts are the parts of the peak that changed by more than their error and 1% of it, the largest change first.
	Contexts []ContextChange `json:"at_peak"`
}

// Pair is an amount in two runs.
type Pair struct {
	Before Amount `json:"before"`
	After  Amount `json:"after"`
}

// ContextChange goes by names alone, since lines move when code is edited.
type ContextChange struct {
	Path []string `json:"path"`
	Pair
}

// Margin is the half-width of the 95% interval of the difference.
func (p Pair) Margin() float64 {
	return math.Hypot(float64(p.Before.ErrorBytes), float64(p.After.ErrorBytes))
}

func (p Pair) distance() float64 { return math.Abs(float64(p.After.Bytes - p.Before.Bytes)) }

// Compare returns nil if either report is nil.
func Compare(before, after *Report) *Change {
	if before == nil || after == nil {
		return nil
	}
	c := &Change{Peak: Pair{before.Heaviest.Peak, after.Heaviest.Peak},
		Allocated: Pair{before.Allocated, after.Allocated}, Contexts: []ContextChange{}}
	if !slices.ContainsFunc(slices.Concat(before.Ranks, after.Ranks), func(r Rank) bool {
		return !slices.Contains(r.Endings, "exit")
	}) {
		c.Leaked = &Pair{before.Leaked, after.Leaked}
	}
	index := map[string]int{}
	pair := func(s Share) *Pair {
		key := strings.Join(s.Path, "\x00")
		if _, ok := index[key]; !ok {
			index[key], c.Contexts = len(c.Contexts), append(c.Contexts, ContextChange{Path: s.Path})
		}
		return &c.Contexts[index[key]].Pair
	}
	for _, s := range before.Peak {
		pair(s).Before.join(s.Amount)
	}
	for _, s := range after.Peak {
		pair(s).After.join(s.Amount)
	}
	least := float64(max(c.Peak.Before.Bytes, c.Peak.After.Bytes)) / 100
	c.Contexts = slices.DeleteFunc(c.Contexts, func(x ContextChange) bool {
		return x.distance() <= max(x.Margin(), least)
	})
	slices.SortStableFunc(c.Contexts, func(a, b ContextChange) int { return cmp.Compare(b.distance(), a.distance()) })
	return c
}
