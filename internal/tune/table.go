package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/internal/tune/stats"
	"github.com/hpcimb/hpcimb/metrics"
)

// nearby is the number of the baseline's runs whose median is its time at some moment.
const nearby = 5

// table sorts the runs by setting.
type table struct {
	byKey  map[string]*trial
	trials []*trial // in the order of their first runs, the baseline first
}

// trial is what is known of one setting.
type trial struct {
	setting Setting
	failure *Run
	all     []float64 // the times of all its runs
	// The runs of the search and the race choose the winner: their numbers and times.
	numbers []int
	times   []float64
}

func newTable(runs []Run) *table {
	t := &table{byKey: map[string]*trial{}}
	t.trial(Setting{})
	for number, r := range runs {
		t.add(number, r)
	}
	return t
}

func (t *table) baseline() *trial { return t.trials[0] }

func (t *table) trial(s Setting) *trial {
	key := s.key()
	if t.byKey[key] == nil {
		t.byKey[key] = &trial{setting: s}
		t.trials = append(t.trials, t.byKey[key])
	}
	return t.byKey[key]
}

func (t *table) add(number int, r Run) {
	if r.Phase == warmingUp || r.Status == Cut || r.Status != Succeeded && len(r.Setting) == 0 {
		return
	}
	tried := t.trial(r.Setting)
	if r.Status != Succeeded {
		tried.failure = &r
		return
	}
	tried.all = append(tried.all, r.Seconds)
	if r.Phase == searching || r.Phase == racing {
		tried.numbers, tried.times = append(tried.numbers, number), append(tried.times, r.Seconds)
	}
}

// score is the logarithm of a setting's time over the baseline's at the same moments.
func (t *table) score(tried *trial) float64 {
	base := t.baseline()
	if tried == base || len(base.times) == 0 {
		return 0
	}
	ratios := make([]float64, len(tried.times))
	for i, number := range tried.numbers {
		next, _ := slices.BinarySearch(base.numbers, number)
		first := max(min(next-nearby/2-1, len(base.times)-nearby), 0)
		ratios[i] = math.Log(tried.times[i] / metrics.Median(base.times[first:min(first+nearby, len(base.times))]))
	}
	return metrics.Median(ratios)
}

// cost is the score with a handicap for each knob, so that of equals the simpler wins.
func (t *table) cost(tried *trial) float64 {
	return t.score(tried) + leastGain/2*float64(len(tried.setting))
}

// ranking lists the settings that have never failed, best first, without the baseline.
func (t *table) ranking() (ranked []*trial) {
	scores := map[*trial]float64{}
	for _, tried := range t.trials[1:] {
		if tried.failure == nil && len(tried.times) > 0 {
			ranked, scores[tried] = append(ranked, tried), t.cost(tried)
		}
	}
	slices.SortStableFunc(ranked, func(a, b *trial) int { return cmp.Compare(scores[a], scores[b]) })
	return ranked
}

// noise is the deviation of the logarithm of the ratio of two runs of one setting.
func (t *table) noise() float64 {
	series := make([][]float64, len(t.trials))
	for i, tried := range t.trials {
		series[i] = tried.times
	}
	return stats.Noise(series)
}

// hangs reports whether a setting has a value that has timed out twice, and never worked.
// Timeouts are too dear to try it in every combination.
func (t *table) hangs(s Setting) bool {
	for name, value := range s {
		timeouts, worked := 0, false
		for _, tried := range t.trials {
			if theirs, ok := tried.setting[name]; ok && theirs == value {
				worked = worked || len(tried.all) > 0
				if tried.failure != nil && tried.failure.Status == TimedOut {
					timeouts++
				}
			}
		}
		if timeouts >= 2 && !worked {
			return true
		}
	}
	return false
}

// pairsOf returns the pairs of runs in which a phase compared two settings.
func pairsOf(runs []Run, phase Phase, old, changed Setting) (pairs []stats.Pair) {
	oldKey, newKey := old.key(), changed.key()
	for i := 1; i < len(runs); i++ {
		a, b := runs[i-1], runs[i]
		if !b.Paired || b.Phase != phase || a.Status != Succeeded || b.Status != Succeeded {
			continue
		}
		if a.Setting.key() == newKey {
			a, b = b, a
		}
		if a.Setting.key() == oldKey && b.Setting.key() == newKey {
			pairs = append(pairs, stats.Pair{Old: a.Seconds, New: b.Seconds})
		}
	}
	return pairs
}
