package metrics

import (
	"cmp"
	"math"
	"slices"
)

// Middles returns the two middle values, which are the same one if their number is odd.
// It leaves values as they are, and returns zeros for none.
func Middles[T cmp.Ordered](values []T) (lower, upper T) {
	if len(values) == 0 {
		return lower, upper
	}
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
}

// Median returns the mean of the [Middles].
func Median(values []float64) float64 {
	lower, upper := Middles(values)
	return (lower + upper) / 2
}

// Accumulator gathers the minimum, mean, maximum and deviation of weighted values. The zero value is
// empty. Unlike [Moments] it takes any real numbers, and its last digits depend on their order.
type Accumulator struct {
	Min, Mean, Max float64
	Weight         float64 // of all values
	Sum            float64 // of each value times its weight
	squares        float64 // likewise, of the distances from Mean
}

// Accumulate gathers values of equal weight.
func Accumulate(values []float64) (a Accumulator) {
	for _, value := range values {
		a.Add(value, 1)
	}
	return a
}

// Add takes in a value of positive weight, by West's update, which does not cancel as sums of squares do.
func (a *Accumulator) Add(value, weight float64) {
	if a.Weight == 0 {
		a.Min, a.Max = value, value
	}
	a.Min, a.Max = min(a.Min, value), max(a.Max, value)
	a.Weight += weight
	a.Sum += value * weight
	offset := value - a.Mean
	a.Mean += offset * (weight / a.Weight)
	a.squares += weight * offset * (value - a.Mean)
}

// StdDev returns the standard deviation of the population, or NaN if that is empty.
func (a Accumulator) StdDev() float64 { return math.Sqrt(max(a.squares, 0) / a.Weight) }
