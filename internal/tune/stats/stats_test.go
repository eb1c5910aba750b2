package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func pairs(logRatios ...float64) (list []Pair) {
	for i, r := range logRatios {
		old := float64(1 + i) // drift must not matter
		list = append(list, Pair{old, old * math.Exp(r)})
	}
	return list
}

func TestFewPairsGiveStudentsInterval(t *testing.T) {
	g := Compare(pairs(-0.1, -0.2, -0.3), 0.05)
	margin := 4.302653 * 0.1 / math.Sqrt(3)
	assert.InDelta(t, 1-math.Exp(-0.2), g.Estimate, 1e-9)
	assert.InDelta(t, 1-math.Exp(-0.2+margin), g.Low, 1e-6)
	assert.InDelta(t, 1-math.Exp(-0.2-margin), g.High, 1e-6)
}

func TestAnOutlierChangesNothing(t *testing.T) {
	near := Compare(pairs(-.21, -.2, -.19, -.22, -.18, -.17), 0.05)
	far := Compare(pairs(-.21, -.2, -.19, -.22, -.18, 3), 0.05)
	assert.Equal(t, near, far)
	assert.Greater(t, far.Low, 0.1)
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const repeats = 4000
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{3, 5, 6, 12, 30} {
		misses := 0.0
		for range repeats {
			ratios := make([]float64, n)
			for i := range ratios {
				ratios[i] = math.Log(0.9) + 0.05*random.NormFloat64()
			}
			if g := Compare(pairs(ratios...), 0.04); g.Low > 0.1 || g.High < 0.1 {
				misses++
			}
		}
		assert.InDelta(t, 0.04, misses/repeats, 0.015, "%d pairs", n)
	}
}

func TestNoise(t *testing.T) {
	assert.Zero(t, Noise([][]float64{{1}, {2}}))
	assert.InDelta(t, 1.4826*math.Log(1.1), Noise([][]float64{{1, 1.1, 1, 50}, {7, 7.7}}), 1e-9)
}
