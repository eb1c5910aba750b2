package counters

import (
	"math"
	"slices"
)

// mostLines is how many owners can be told apart by colour.
const mostLines = 6

// Curves is a counter over time, as its mean in each of some columns of equal length. NaN marks a gap.
type Curves struct {
	// Lines has a line for each of a few owners. Of more, it has their mean, and the owner of the maximum.
	Lines []Line
	// Low and High are then the extremes over the owners, and otherwise nil.
	Low, High []float64
}

// Line is a named value for each column.
type Line struct {
	Name   string
	Values []float64
}

// sketch gathers the curves of one counter, owner by owner.
type sketch struct {
	few                   [][]float64 // those of the first owners
	top                   []float64
	low, high, sum, count []float64
}

// bin returns the mean of a series in each column of a stretch that holds it.
func (s series) bin(from, to float64, columns int) []float64 {
	values, covered, width := make([]float64, columns), make([]float64, columns), (to-from)/float64(columns)
	for _, step := range s {
		for c := int((step.from - from) / width); c < columns && from+float64(c)*width < step.to; c++ {
			part := min(step.to, from+float64(c+1)*width) - max(step.from, from+float64(c)*width)
			if part > 1e-9*width {
				values[c], covered[c] = values[c]+part*step.value, covered[c]+part
			}
		}
	}
	for c := range values {
		values[c] /= covered[c] // NaN in a gap
	}
	return values
}

func (k *sketch) add(values []float64, top bool) {
	if k.sum == nil {
		k.low = slices.Clone(values)
		k.high = slices.Clone(values)
		k.sum = make([]float64, len(values))
		k.count = make([]float64, len(values))
	}
	if len(k.few) <= mostLines {
		k.few = append(k.few, values)
	}
	if top {
		k.top = values
	}
	for c, v := range values {
		if math.IsNaN(v) {
			continue
		}
		if k.count[c] == 0 {
			k.low[c], k.high[c] = v, v
		}
		k.low[c], k.high[c], k.sum[c], k.count[c] = min(k.low[c], v), max(k.high[c], v), k.sum[c]+v, k.count[c]+1
	}
}

// curves takes the counter's owners in the order in which they were added.
func (k *sketch) curves(c *Counter) *Curves {
	if len(k.few) <= mostLines {
		lines := make([]Line, len(k.few))
		for i, values := range k.few {
			lines[i] = Line{c.Owners[i].String(), values}
		}
		return &Curves{Lines: lines}
	}
	for column := range k.sum {
		k.sum[column] /= k.count[column]
	}
	return &Curves{Lines: []Line{{"mean", k.sum}, {c.Heaviest.String(), k.top}}, Low: k.low, High: k.high}
}
