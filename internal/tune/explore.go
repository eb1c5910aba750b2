package tune

import (
	"fmt"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/internal/tune/search"
)

const (
	// baselineEvery is how often the baseline is run again, to follow the machine's drift.
	baselineEvery = 6
	// newShare is about the part of a search's runs that try a new setting.
	newShare = 0.75
)

// search lets the strategy try settings.
func (t *tuner) search() {
	t.phase = searching
	if len(t.table.baseline().times) == 0 && !t.run(Setting{}, false) {
		return
	}
	total := len(t.Runs) + t.Plan.Budget.left(t.spent(), t.usual())
	t.reserves = reserves(total, len(t.Plan.Knobs))
	if t.left() < 1 {
		return
	}
	axes, baseline := t.Plan.grid()
	fresh := int(newShare * float64(t.left()))
	problem := search.Problem{Axes: axes, Start: baseline, Trials: fresh + len(t.table.trials) - 1, Rand: t.rand}
	t.Plan.Strategy = t.Plan.Strategy.For(problem)
	t.err = t.savePlan()
	more := total - len(t.Runs)
	t.bar.Finish() // the next run draws it again
	t.Say(fmt.Sprintf("a run takes %s, so the budget allows about %s more, in %s; strategy %s, among %s settings",
		textfmt.Seconds(t.usual()), textfmt.Count(more, "run"), textfmt.Seconds(float64(more)*t.usual()),
		t.Plan.Strategy, textfmt.Decimal(search.Size(axes), 0)))
	record := 0.0
	problem.Cost = func(p search.Point) (float64, bool) { return t.cost(t.Plan.setting(p), &record) }
	t.Plan.Strategy.Search(problem)
}

// cost runs a setting unless it is known. One that beats the record is run twice, lest luck mislead the strategy.
func (t *tuner) cost(s Setting, record *float64) (float64, bool) {
	tried := t.table.byKey[s.key()]
	if tried == nil || tried.failure == nil && len(tried.times) == 0 {
		if t.table.hangs(s) {
			return search.Failed, true
		}
		t.interleave(s)
		tried = t.table.byKey[s.key()]
		if tried == nil || tried.failure == nil && len(tried.times) == 0 {
			return 0, false
		}
		// Where runs are few, and where nothing is steered, new settings are worth more.
		if tried.failure == nil && t.table.score(tried) < *record && t.Plan.Strategy != search.Exhaustive &&
			t.left() > 2*baselineEvery {
			t.interleave(s)
			*record = min(*record, t.table.score(tried))
		}
	}
	if tried.failure != nil {
		return search.Failed, true
	}
	return t.table.cost(tried), true
}

// interleave runs a setting, after the baseline if that is due.
func (t *tuner) interleave(s Setting) {
	numbers := t.table.baseline().numbers
	if (len(numbers) == 0 || len(t.Runs)-numbers[len(numbers)-1] >= baselineEvery) && t.left() > 1 {
		t.run(Setting{}, false)
	}
	t.run(s, false)
}

// race repeats the best settings, ever fewer of them, while noise could change their order.
func (t *tuner) race() {
	t.phase = racing
	for _, heat := range []struct{ field, runs int }{{8, 2}, {4, 3}, {4, 4}, {2, 6}} {
		for t.left() > 0 {
			field := t.contenders(heat.field)
			next := slices.IndexFunc(field, func(c *trial) bool { return len(c.times) < heat.runs })
			if len(field) < 2 || next < 0 {
				break
			}
			t.interleave(field[next].setting)
		}
	}
}

// contenders lists up to so many settings that may be the best.
func (t *tuner) contenders(most int) []*trial {
	ranked := t.table.ranking()
	if len(ranked) == 0 {
		return nil
	}
	reach := t.table.cost(ranked[0]) + math.Max(3*t.table.noise(), leastGain)
	return slices.DeleteFunc(ranked[:min(most, len(ranked))], func(c *trial) bool { return t.table.cost(c) > reach })
}
