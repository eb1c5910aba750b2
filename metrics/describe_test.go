package metrics_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/metrics"
)

func TestTheMedianLiesBetweenTheMiddles(t *testing.T) {
	values := []float64{9, 1, 4, 2}
	lower, upper := metrics.Middles(values)
	assert.Equal(t, []float64{2, 3, 4}, []float64{lower, metrics.Median(values), upper})
	assert.Equal(t, []float64{9, 1, 4, 2}, values)
	assert.Equal(t, 4.0, metrics.Median(values[:3]))
	assert.Zero(t, metrics.Median(nil))
}

func TestAWeightCountsAsRepeats(t *testing.T) {
	const offset = 1e9 // at which a sum of squares would lose the deviation
	var weighted metrics.Accumulator
	weighted.Add(offset-3, 1)
	weighted.Add(offset+2, 1.5)
	assert.InDelta(t, offset, weighted.Mean, 1e-6)
	assert.InDelta(t, 6, weighted.StdDev()*weighted.StdDev(), 1e-6)

	repeated := metrics.Accumulate([]float64{-3, 2, 2, -3, 2})
	assert.Equal(t, []float64{-3, 2, 0, 5}, []float64{repeated.Min, repeated.Max, repeated.Sum, repeated.Weight})
	assert.InDelta(t, weighted.StdDev(), repeated.StdDev(), 1e-6)
}
