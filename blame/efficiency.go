package blame

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// efficiency follows the POP definitions. A rank counts as useful while any of
// its threads is, which splits the parallel efficiency into two factors.
func (a *analysis) efficiency(verdicts []*verdict) Efficiency {
	most, mean := floats.Max(a.useful()), a.work()
	if most == 0 {
		return Efficiency{LoadBalance: 1, WithinRank: 1}
	}
	var busy float64
	for _, v := range verdicts {
		for r, workers := range v.ranks {
			busy += v.busy[r] * float64(len(workers)) / float64(len(a.workers))
		}
	}
	e := Efficiency{LoadBalance: mean / most, Communication: min(most/a.measured, 1)}
	e.Parallel = e.LoadBalance * e.Communication
	e.BetweenRanks = min(max(busy/a.measured, e.Parallel), 1)
	e.WithinRank = e.Parallel / e.BetweenRanks
	// Workers of one host are sampled together, so their errors need not cancel in the mean.
	e.Error = min(margin(math.Max(a.noise(mean), a.noise(most)))/most, 1)
	return e
}
