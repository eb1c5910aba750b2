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

// curveBuilder gathers the curves of one counter, owner by owner.
type curveBuilder struct {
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

func (b *curveBuilder) add(values []float64, top bool) {
	if b.sum == nil {
		b.low = slices.Clone(values)
		b.high = slices.Clone(values)
		b.sum = make([]float64, len(values))
		b.count = make([]float64, len(values))
	}
	if len(b.few) <= mostLines {
		b.few = append(b.few, values)
	}
	if top {
		b.top = values
	}
	for c, v := range values {
		if math.IsNaN(v) {
			continue
		}
		if b.count[c] == 0 {
			b.low[c], b.high[c] = v, v
		}
		b.low[c], b.high[c], b.sum[c], b.count[c] = min(b.low[c], v), max(b.high[c], v), b.sum[c]+v, b.count[c]+1
	}
}

// finish takes the counter's owners in the order in which they were added.
func (b *curveBuilder) finish(c *Counter) *Curves {
	if len(b.few) <= mostLines {
		lines := make([]Line, len(b.few))
		for i, values := range b.few {
			lines[i] = Line{c.Owners[i].String(), values}
		}
		return &Curves{Lines: lines}
	}
	for column := range b.sum {
		b.sum[column] /= b.count[column]
	}
	return &Curves{Lines: []Line{{"mean", b.sum}, {c.Heaviest.String(), b.top}}, Low: b.low, High: b.high}
}
