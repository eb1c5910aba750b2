package values

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

// trial draws workers whose amounts of work differ by up to a factor of four, and take about a
// second, with the noise of 30 visits at 250 Hz and cores that differ by 2%.
type trial struct{ *rand.Rand }

func (r trial) amount() float64 { return math.Pow(4, r.Float64()) }

func (r trial) point(value, seconds float64) Point {
	const variance = 0.004 * 0.004 * 30 / 2
	return Point{value, seconds*(1+0.02*r.NormFloat64()) + math.Sqrt(variance)*r.NormFloat64(), variance}
}

// share returns how often a relation is claimed, among jobs that are uneven enough for a finding.
func share(workers int, claimed func(Relation) bool, draw func(r trial, work float64) Point) float64 {
	const trials = 4000
	r, count := trial{rand.New(rand.NewPCG(1, uint64(workers)))}, 0.0
	for done := 0; done < trials; {
		points, most, sum := make([]Point, workers), 0.0, 0.0
		for w := range points {
			work := r.amount() / 2
			points[w], most, sum = draw(r, work), max(most, work), sum+work
		}
		if most < 1.2*sum/float64(workers) {
			continue
		}
		done++
		if claimed(FitTotals(points).Relation) {
			count++
		}
	}
	return count / trials
}

// The figures of docs/benchmarks.md are this test's log.
func TestRatesOfTrueAndFalseClaims(t *testing.T) {
	proportional := func(r Relation) bool { return r == Proportional }
	anything := func(r Relation) bool { return r != Unrelated }
	for _, c := range []struct {
		workers     int
		mostChances float64
	}{{2, 0.08}, {3, 0.01}, {4, 0.003}, {8, 0.001}, {64, 0}} {
		found := share(c.workers, proportional, func(r trial, work float64) Point { return r.point(1000*work, work) })
		chance := share(c.workers, anything, func(r trial, work float64) Point { return r.point(r.amount(), work) })
		offset := share(c.workers, proportional, func(r trial, work float64) Point {
			return r.point(1000*work, work+1)
		})
		squared := share(c.workers, proportional, func(r trial, work float64) Point {
			return r.point(math.Sqrt(work), work)
		})
		inverse := share(c.workers, anything, func(r trial, work float64) Point { return r.point(1/work, work) })
		t.Logf("%2d workers: found %.2f%%, unrelated %.2f%%, fixed cost %.2f%%, square %.2f%%, inverse %.2f%%",
			c.workers, 100*found, 100*chance, 100*offset, 100*squared, 100*inverse)
		assert.Greater(t, found, 0.95)
		assert.LessOrEqual(t, chance, c.mostChances)
		assert.Less(t, max(offset, squared), 0.01)
		assert.Zero(t, inverse)
	}
}

func TestRatesOfClaimsFromSteps(t *testing.T) {
	const trials, steps = 2000, 20
	r := trial{rand.New(rand.NewPCG(2, 0))}
	var found, chance float64
	for range trials {
		var cause, decoy [2][]Point
		for w := range cause {
			for range steps {
				work := r.amount() / 2
				cause[w], decoy[w] = append(cause[w], r.point(work, work)), append(decoy[w], r.point(r.amount(), work))
			}
		}
		if fit, _ := FitSteps(cause[:]); fit.Relation == Proportional {
			found++
		}
		if fit, _ := FitSteps(decoy[:]); fit.Relation != Unrelated {
			chance++
		}
	}
	t.Logf("2 workers, %d steps: found %.2f%%, unrelated %.2f%%", steps, 100*found/trials, 100*chance/trials)
	assert.Greater(t, found/trials, 0.95)
	assert.Zero(t, chance)
}

func TestOddPointsGiveNoClaim(t *testing.T) {
	for name, points := range map[string][]Point{
		"none":      nil,
		"no time":   {{1, 0, 0}, {2, 0, 0}},
		"zeros":     {{0, 1, 0}, {0, 2, 0}},
		"huge":      {{1e300, 1, 0}, {2e300, 2, 0}},
		"infinite":  {{math.Inf(1), 1, 0}, {1, 2, 0}},
		"too noisy": {{1, 1, 0.04}, {2, 2, 0.04}},
	} {
		assert.Equal(t, Fit{}, FitTotals(points), name)
	}
}
