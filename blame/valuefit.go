package blame

// The points by which a finding's time is fitted to a named value.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/internal/journal/values"
)

// isLabel reports whether a value is the number of the rank or thread, from 0 or 1, or is the
// same everywhere. Those can fit, but cannot be balanced. A 1 for each item is a count.
func (q valueFitter) isLabel(totals []values.Totals) bool {
	var labels [][3]float64 // what is left of the value by each reading
	for i, t := range totals {
		if t.Records == 0 {
			continue
		}
		if t.Min != t.Max {
			return false
		}
		if i >= len(q.Workers) {
			i = q.Ranks[i-len(q.Workers)][0]
		}
		labels = append(labels,
			[3]float64{t.Min, t.Min - float64(q.Workers[i].Rank), t.Min - float64(q.Workers[i].Thread)})
	}
	same := func(k int) bool {
		return !slices.ContainsFunc(labels, func(l [3]float64) bool { return l[k] != labels[0][k] })
	}
	if len(labels) == 0 || same(0) {
		return len(labels) == 0 || labels[0][0] != 1
	}
	return slices.ContainsFunc([]int{1, 2}, func(k int) bool {
		return same(k) && (labels[0][k] == 0 || labels[0][k] == 1)
	})
}

// varianceOf is the sampling variance of a time in some code. Few visits have few edges to be wrong about.
func (v *verdict) varianceOf(s codeTime) float64 { return v.Period * v.Period * (s.visits + 0.5) / 2 }

// overTotals leaves out the units without the value, which must have next to no time in the code.
func (q valueFitter) overTotals(totals []values.Totals, statistic string) (fit values.Fit, compared int) {
	var points []values.Point
	var amounts []float64
	most := floats.Max(q.loads)
	for _, u := range q.units {
		p := values.Point{Value: math.NaN()}
		for _, r := range u.recorders {
			p.Value = values.Add(p.Value, totals[r].Statistic(statistic))
		}
		for _, w := range u.workers {
			variance := q.Noise(q.loads[w]) + q.Resolution()*q.Resolution()
			// On a shared core, each time slice has edges of its own.
			if q.codeTimes != nil && q.finding < maxFollowed && q.metric == "wall" {
				variance = min(variance, q.varianceOf(q.codeTimes.whole[w][q.finding]))
			}
			p.Seconds, p.Variance = p.Seconds+q.loads[w], p.Variance+variance
		}
		if math.IsNaN(p.Value) && p.Seconds > threshold.Negligible*most {
			return fit, 0
		} else if !math.IsNaN(p.Value) {
			points, amounts = append(points, p), append(amounts, p.Value)
		}
	}
	fit = values.FitTotals(points)
	if fit.Relation == values.Unrelated || fit.Cost*excess(amounts) < q.waste/2 {
		return values.Fit{}, len(points)
	}
	return fit, len(points)
}

func excess(amounts []float64) float64 { return floats.Max(amounts) - stat.Mean(amounts, nil) }

func (q valueFitter) stepsCompared() (count uint64) {
	for _, s := range q.codeTimes.stretches {
		count += s.Last - s.First + 1
	}
	return count
}

// overSteps needs every unit to have recorded the value in every stretch.
func (q valueFitter) overSteps(name string) (fit values.Fit, refuted bool) {
	if q.codeTimes == nil || q.codeTimes.sums[name] == nil || q.finding >= maxFollowed || q.paused() {
		return fit, false
	}
	stretches := q.codeTimes.stretches
	rows := make([][]values.Point, len(q.units))
	for i, u := range q.units {
		var sums []float64
		for _, r := range u.recorders {
			sums = addKnown(sums, q.codeTimes.sums[name][r])
		}
		if sums == nil || floats.HasNaN(sums) {
			return fit, false
		}
		for k, s := range stretches { // per step, so that long ranges do not look like heavy ones
			count := float64(s.Last - s.First + 1)
			p := values.Point{Value: sums[k] / count}
			for _, w := range u.workers {
				t := q.codeTimes.steps[w][q.finding*len(stretches)+k]
				p.Seconds, p.Variance = p.Seconds+t.seconds/count, p.Variance+q.varianceOf(t)/(count*count)
			}
			rows[i] = append(rows[i], p)
		}
	}
	fit, refuted = values.FitSteps(rows)
	if fit.Relation == values.Unrelated {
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
	if predicted*float64(q.values.Steps())/float64(q.stepsCompared()) < q.waste/2 {
		return values.Fit{}, false
	}
	return fit, false
}
