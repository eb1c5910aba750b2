// Package stats compares run times that are noisy, drift, and are now and then far off.
// It works on their logarithms, in which a ratio is a difference.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hpcimb/hpcimb/metrics"
)

// LeastPairs is the fewest from which Compare makes an interval.
const LeastPairs = 3

// Pair is the times of two runs that were made one after the other, in either order.
type Pair struct{ Old, New float64 }

// Gain is the share of the old time that is saved, with its confidence interval.
type Gain struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Compare estimates the gain from at least LeastPairs pairs, with an interval that
// misses the truth with probability alpha. Pairing cancels drift. Against outliers
// it trims a fifth of the ratios at each end, with Tukey and McLaughlin's interval.
func Compare(pairs []Pair, alpha float64) Gain {
	ratios := LogRatios(pairs)
	slices.Sort(ratios)
	n := len(ratios)
	cut := (n - 1) / 5 // of five, three would be too few to keep
	kept := float64(n - 2*cut)
	mean := stat.Mean(ratios[cut:n-cut], nil)
	for i := range cut {
		ratios[i], ratios[n-1-i] = ratios[cut], ratios[n-1-cut]
	}
	spread := math.Sqrt(stat.Variance(ratios, nil) * float64(n-1) / (kept * (kept - 1)))
	margin := distuv.StudentsT{Sigma: 1, Nu: kept - 1}.Quantile(1-alpha/2) * spread
	return Gain{-math.Expm1(mean), -math.Expm1(mean + margin), -math.Expm1(mean - margin)}
}

// LogRatios gives the logarithm of New/Old for each pair.
func LogRatios(pairs []Pair) []float64 {
	ratios := make([]float64, len(pairs))
	for i, p := range pairs {
		ratios[i] = math.Log(p.New / p.Old)
	}
	return ratios
}

// Noise estimates the standard deviation of the logarithm of a pair's ratio, from
// series of times that each repeat one thing. Without a repeat it is 0.
func Noise(series [][]float64) float64 {
	const deviationsPerMedian = 1.4826 // of a normal variable's absolute value
	var steps []float64
	for _, times := range series {
		for i := 1; i < len(times); i++ {
			steps = append(steps, math.Abs(math.Log(times[i]/times[i-1])))
		}
	}
	return deviationsPerMedian * metrics.Median(steps)
}
