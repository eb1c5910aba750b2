package blame

// Which of the program's named values explains an imbalance.

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hpcimb/hpcimb/internal/values"
)

// How a finding's time follows a value.
const (
	Proportional = "proportional"
	GrowsWith    = "grows_with"
)

// Follows names a value that explains a finding.
type Follows struct {
	Value    string `json:"value"`
	Relation string `json:"relation"`
	// Statistic says what stands for the records of one worker or rank: their "sum" or their "mean".
	Statistic string `json:"statistic"`
	// SecondsPerUnit is the time in the finding's code for each unit of that; of GrowsWith, for each further one.
	SecondsPerUnit      float64 `json:"seconds_per_unit"`
	SecondsPerUnitError float64 `json:"seconds_per_unit_error"`
	// Among is "workers", or "ranks" if their threads' times and values were added up. Compared counts them.
	Among    string `json:"among"`
	Compared int    `json:"compared"`
	// Steps counts those over which the time also changes as the value does, or is 0.
	Steps uint64 `json:"steps"`
	// Tentative says that it rests on a single ratio, which chance can match.
	Tentative bool `json:"tentative"`
	// Also lists other values that fit as well.
	Also []string `json:"also"`
}

// unit is a worker or a rank. Recorders are numbered as in [stays].
type unit struct{ workers, recorders []int }

// inquiry holds one finding against the values, among workers or among ranks.
type inquiry struct {
	*verdict
	finding int
	loads   []float64
	among   string
	units   []unit
	waste   float64 // what a value must explain, as the excess of a unit
}

type candidate struct {
	Follows
	fit values.Fit
}

// follow returns the value that best explains the finding with a number, or nil.
func (v *verdict) follow(number int, loads []float64) *Follows {
	f := v.findings[number]
	if f.Kind != Imbalance || len(v.recorded.Values) == 0 || v.stretch { // totals cover the whole run
		return nil
	}
	byWorker, byRank := inquiry{v, number, loads, "workers", nil, f.WasteSeconds}, inquiry{v, number, loads, "ranks", nil, f.WasteSeconds}
	for r, team := range v.ranks {
		for _, w := range team {
			byWorker.units = append(byWorker.units, unit{[]int{w}, []int{w}})
		}
		byRank.units = append(byRank.units, unit{team, append(slices.Clone(team), len(v.workers)+r)})
	}
	byRank.waste *= float64(len(v.workers)) / float64(len(v.ranks))
	var found []candidate
	for _, value := range v.recorded.Values {
		totals := v.byRecorder(value)
		c := byWorker.try(value.Name, totals)
		if c.fit.Relation != values.Proportional && f.BetweenRanksSeconds > f.WithinRankSeconds {
			if other := byRank.try(value.Name, totals); other.fit.Relation > c.fit.Relation {
				c = other
			}
		}
		if c.fit.Relation != values.Unrelated {
			found = append(found, c)
		}
	}
	return best(found)
}

func best(found []candidate) *Follows {
	const mostAlso = 4
	if len(found) == 0 {
		return nil
	}
	rank := func(x, y candidate) int {
		return cmp.Or(cmp.Compare(y.fit.Relation, x.fit.Relation), cmp.Compare(min(y.Steps, 1), min(x.Steps, 1)))
	}
	// Multiples of one value differ only by rounding. The smallest counts the largest things: cells, not their bytes.
	slices.SortStableFunc(found, func(x, y candidate) int {
		return cmp.Or(rank(x, y), cmp.Compare(math.Round(x.fit.Misfit*1e4), math.Round(y.fit.Misfit*1e4)), cmp.Compare(y.fit.Cost, x.fit.Cost))
	})
	first := found[0].Follows
	for _, c := range found[1:min(len(found), mostAlso+1)] {
		if rank(c, found[0]) == 0 {
			first.Also = append(first.Also, c.Value)
		}
	}
	return &first
}

func (a *analysis) byRecorder(value *values.Value) []values.Totals {
	totals := make([]values.Totals, len(a.workers)+len(a.ranks))
	for i, index := range value.Index {
		if w, ok := slices.BinarySearch(a.index, index); ok {
			totals[w] = value.Totals[i]
		} else if index == values.Helper {
			if r, ok := slices.BinarySearchFunc(a.ranks, value.Workers[i].Rank, func(team []int, rank int) int { return a.workers[team[0]].Rank - rank }); ok {
				totals[len(a.workers)+r] = value.Totals[i]
			}
		}
	}
	return totals
}

// try tests a value's sum, its course over the steps, and then its mean.
func (q inquiry) try(name string, totals []values.Totals) candidate {
	c := candidate{Follows: Follows{Value: name, Statistic: "sum", Among: q.among, Also: []string{}}}
	if q.isLabel(totals) {
		return c
	}
	stepwise, refuted := q.overSteps(name)
	if !q.partial() || !slices.ContainsFunc(totals, func(t values.Totals) bool { return t.Records > 1 }) {
		c.fit, c.Compared = q.overTotals(totals, "sum")
	}
	switch {
	case refuted:
		return candidate{}
	case stepwise.Relation != values.Unrelated && stepwise.Relation == c.fit.Relation:
		c.Steps = q.stepsCompared()
	case stepwise.Relation != values.Unrelated && (c.fit.Relation == values.Unrelated || c.Compared == 2):
		c.fit, c.Steps, c.Compared = stepwise, q.stepsCompared(), len(q.units)
	case c.fit.Relation != values.Proportional:
		if fit, compared := q.overTotals(totals, "mean"); fit.Relation > c.fit.Relation {
			c.fit, c.Compared, c.Statistic = fit, compared, "mean"
		}
	}
	c.Relation, c.Tentative = Proportional, c.Compared == 2 && c.Steps == 0
	if c.SecondsPerUnit, c.SecondsPerUnitError = c.fit.Cost, c.fit.Error; c.fit.Relation == values.Growing {
		c.Relation = GrowsWith
	}
	return c
}

// partial reports whether values were recorded while time was not measured, so that their sums are too large.
func (a *analysis) partial() bool { return a.recorded.Early || slices.Max(a.pauses()) > 0 }

// isLabel reports whether a value is the number of the rank or thread, from 0 or 1, or is the
// same everywhere. Those can fit, but cannot be balanced. A 1 for each item is a count.
func (q inquiry) isLabel(totals []values.Totals) bool {
	var labels [][3]float64 // what is left of the value by each reading
	for i, t := range totals {
		if t.Records == 0 {
			continue
		}
		if t.Min != t.Max {
			return false
		}
		if i >= len(q.workers) {
			i = q.ranks[i-len(q.workers)][0]
		}
		labels = append(labels, [3]float64{t.Min, t.Min - float64(q.workers[i].Rank), t.Min - float64(q.workers[i].Thread)})
	}
	same := func(k int) bool {
		return !slices.ContainsFunc(labels, func(l [3]float64) bool { return l[k] != labels[0][k] })
	}
	if len(labels) == 0 || same(0) {
		return len(labels) == 0 || labels[0][0] != 1
	}
	return slices.ContainsFunc([]int{1, 2}, func(k int) bool { return same(k) && (labels[0][k] == 0 || labels[0][k] == 1) })
}

// doubtOf is the sampling variance of a stay. Few visits have few edges to be wrong about.
func (a *analysis) doubtOf(s stay) float64 { return a.period * a.period * (s.visits + 0.5) / 2 }

// overTotals leaves out the units without the value, which must have next to no time in the code.
func (q inquiry) overTotals(totals []values.Totals, statistic string) (fit values.Fit, compared int) {
	const slight = 0.02
	var points []values.Point
	var amounts []float64
	most := floats.Max(q.loads)
	for _, u := range q.units {
		p := values.Point{Value: math.NaN()}
		for _, r := range u.recorders {
			p.Value = values.Add(p.Value, totals[r].Statistic(statistic))
		}
		for _, w := range u.workers {
			variance := q.noise(q.loads[w]) + q.leastError()*q.leastError()
			if q.stays != nil && q.finding < maxFollowed {
				variance = min(variance, q.doubtOf(q.stays.whole[w][q.finding]))
			}
			p.Seconds, p.Variance = p.Seconds+q.loads[w], p.Variance+variance
		}
		if math.IsNaN(p.Value) && p.Seconds > slight*most {
			return fit, 0
		} else if !math.IsNaN(p.Value) {
			points, amounts = append(points, p), append(amounts, p.Value)
		}
	}
	if fit = values.FitTotals(points); fit.Relation == values.Unrelated || !explainsExcess(fit.Cost*excess(amounts), q.waste) {
		return values.Fit{}, len(points)
	}
	return fit, len(points)
}

func excess(amounts []float64) float64 { return floats.Max(amounts) - stat.Mean(amounts, nil) }

// explainsExcess reports whether balancing a value would cure most of a waste.
func explainsExcess(predicted, waste float64) bool { return predicted >= 0.6*waste }

func (q inquiry) stepsCompared() (count uint64) {
	for _, s := range q.stays.stretches {
		count += s.Last - s.First + 1
	}
	return count
}

// overSteps needs every unit to have recorded the value in every stretch.
func (q inquiry) overSteps(name string) (fit values.Fit, refuted bool) {
	if q.stays == nil || q.stays.sums[name] == nil || q.finding >= maxFollowed || slices.Max(q.pauses()) > 0 {
		return fit, false
	}
	stretches := q.stays.stretches
	rows := make([][]values.Point, len(q.units))
	for i, u := range q.units {
		var sums []float64
		for _, r := range u.recorders {
			sums = addKnown(sums, q.stays.sums[name][r])
		}
		if sums == nil || floats.HasNaN(sums) {
			return fit, false
		}
		for k, s := range stretches { // per step, so that long ranges do not look like heavy ones
			count := float64(s.Last - s.First + 1)
			p := values.Point{Value: sums[k] / count}
			for _, w := range u.workers {
				stay := q.stays.steps[w][q.finding*len(stretches)+k]
				p.Seconds, p.Variance = p.Seconds+stay.seconds/count, p.Variance+q.doubtOf(stay)/(count*count)
			}
			rows[i] = append(rows[i], p)
		}
	}
	if fit, refuted = values.FitSteps(rows); fit.Relation == values.Unrelated {
		return fit, refuted
	}
	var predicted float64
	amounts := make([]float64, len(rows))
	for k, s := range stretches {
		for i := range rows {
			amounts[i] = rows[i][k].Value
		}
		predicted += fit.Cost * excess(amounts) * float64(s.Last-s.First+1)
	}
	if !explainsExcess(predicted*float64(q.recorded.Steps())/float64(q.stepsCompared()), q.waste) {
		return values.Fit{}, false
	}
	return fit, false
}
