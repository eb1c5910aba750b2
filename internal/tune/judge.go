package tune

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/internal/tune/stats"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// leastGain is the smallest that is worth changing anything for.
	leastGain = 0.01
	// The confirmation may end early at four looks. With the last, their risks add up to 5%.
	earlyAlpha, lastAlpha = 0.0025, 0.04
	mostPairs             = 100
	mostPruningPairs      = 8
	// plainRuns are enough to confirm a gain that stands well clear of the noise.
	plainRuns = 16
)

func isInterimLook(pairs int) bool { return slices.Contains([]int{6, 12, 24, 48}, pairs) }

// decision is what became of the search's winner.
type decision struct {
	setting   Setting // nil if there is none
	unchecked bool    // some of its knobs may be idle
	pairs     []stats.Pair
	gain      *stats.Gain // nil with too few pairs
}

// judge prunes and confirms the best setting or, if that fails on the way, the next.
func (t *tuner) judge() decision {
	for _, best := range t.finalists() {
		if best.failure != nil {
			continue
		}
		v := t.prune(best.setting)
		if !t.failed(v.setting) {
			t.confirm(&v)
		}
		if !t.failed(v.setting) {
			return v
		}
	}
	return decision{}
}

// finalists ranks the settings with a handicap for few runs, whose luck is greater.
func (t *tuner) finalists() []*trial {
	ranked, noise := t.table.ranking(), t.table.noise()
	bounds := map[*trial]float64{}
	for _, c := range ranked {
		bounds[c] = t.table.cost(c) + noise/math.Sqrt(float64(len(c.times)))
	}
	slices.SortStableFunc(ranked, func(a, b *trial) int { return cmp.Compare(bounds[a], bounds[b]) })
	return ranked
}

func (t *tuner) failed(s Setting) bool {
	tried := t.table.byKey[s.key()]
	return tried != nil && tried.failure != nil
}

// compare adds pairs of runs until there are enough, or no more can be made. Of every two
// pairs a random one begins with each setting, so that neither drift nor going first favours one.
func (t *tuner) compare(old, changed Setting, enough func([]stats.Pair) bool) []stats.Pair {
	pairs := pairsOf(t.Runs, t.phase, old, changed)
	first, second := old, changed
	for made := 0; !enough(pairs) && t.left() >= 2 && !t.failed(old) && !t.failed(changed); made++ {
		if made%2 == 1 || t.rand.IntN(2) == 0 {
			first, second = second, first
		}
		if !t.run(first, false) || !t.run(second, true) {
			break
		}
		pairs = append(pairs, pairsOf(t.Runs[len(t.Runs)-2:], t.phase, old, changed)...)
	}
	return pairs
}

// prune returns each knob to the baseline unless that is measurably slower.
// The last one needs no test, as the confirmation is its test.
func (t *tuner) prune(s Setting) decision {
	t.phase = pruning
	v, noise := decision{setting: s}, t.table.noise()
	if t.reserves[pruning] > plainRuns && t.table.score(t.table.trial(s)) < -3*noise {
		t.reserves[pruning] = plainRuns
	}
	names := t.leastUsefulFirst(s)
	for i, name := range names {
		if len(v.setting) == 1 {
			break
		}
		without := v.setting.without(name)
		most := min(mostPruningPairs, max(t.left()/2/max(len(names)-1-i, 1), 1))
		if t.reached == confirming {
			most = mostPruningPairs // all that were made
		}
		pairs := t.compare(without, v.setting, func(pairs []stats.Pair) bool {
			_, sure := isGain(pairs, noise)
			return sure || len(pairs) >= most
		})
		switch useful, _ := isGain(pairs, noise); {
		case t.failed(v.setting):
			return v
		case t.failed(without):
		case len(pairs) == 0:
			v.unchecked = true
		case !useful:
			v.setting = without
		}
	}
	return v
}

// isGain reports whether a change gains more than noise would, and whether more pairs could hardly alter that.
func isGain(pairs []stats.Pair, noise float64) (useful, sure bool) {
	if len(pairs) == 0 {
		return false, false
	}
	const twoErrors = 2.5 // of a median, whose own is a quarter more than a mean's
	ratios, margin := stats.LogRatios(pairs), twoErrors*noise/math.Sqrt(float64(len(pairs)))
	useful = -metrics.Median(ratios) > max(leastGain, margin)
	// One run that is far off can sway the median of two pairs, but not both of them.
	return useful, len(pairs) >= 2 && (-slices.Max(ratios) > leastGain+1.5*margin || -slices.Min(ratios) < leastGain)
}

// leastUsefulFirst sorts a setting's knobs by how well the search did without their values.
func (t *tuner) leastUsefulFirst(s Setting) []string {
	names, ranked := slices.Sorted(maps.Keys(s)), t.table.ranking()
	bestWithout := func(name string) float64 {
		for _, c := range ranked {
			if _, has := c.setting[name]; !has {
				return min(t.table.score(c), 0)
			}
		}
		return 0
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(bestWithout(a), bestWithout(b)) })
	return names
}

// confirm measures the gain in runs that had no part in choosing the setting.
func (t *tuner) confirm(v *decision) {
	t.phase = confirming
	v.pairs = t.compare(Setting{}, v.setting, func(pairs []stats.Pair) bool {
		if len(pairs) < stats.LeastPairs {
			return false
		}
		// Giving up needs no allowance: it can only prevent a recommendation.
		gain := stats.Compare(pairs, lastAlpha)
		hopeless := gain.High < leastGain || len(pairs) >= 12 && gain.Estimate < leastGain && gain.High < smallGain
		return hopeless || provenEarly(pairs) || len(pairs) >= mostPairs
	})
	if len(v.pairs) >= stats.LeastPairs {
		alpha := lastAlpha
		if provenEarly(v.pairs) {
			alpha = earlyAlpha
		}
		v.gain = new(stats.Compare(v.pairs, alpha))
	}
}

func provenEarly(pairs []stats.Pair) bool {
	return isInterimLook(len(pairs)) && worthwhile(stats.Compare(pairs, earlyAlpha))
}

func worthwhile(g stats.Gain) bool { return g.Low > 0 && g.Estimate >= leastGain }
