package viewer

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hpcimb/hpcimb/internal/derive"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/views"
)

const (
	// An outlier is further from the median than so many median deviations,
	// and than this share of the largest value.
	outlierDeviations = 6
	outlierShare      = 0.05
	// leastCrowd is the number of workers from which a median says what is usual.
	leastCrowd = 5
)

func answerSeries(q *query) (any, error) {
	row, err := q.selected()
	if err != nil {
		return nil, err
	}
	metric, err := q.plotted(row)
	if err != nil {
		return nil, err
	}
	values, err := q.model.Values(row.Key, metric.Name, true)
	if err != nil {
		return nil, err
	}
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(known) == 0 {
		return nil, nothing{"No values", label(metric) + " has none here, as after a division by zero."}
	}
	sent := make([]number, len(values))
	for i, value := range values {
		sent[i] = number(value)
	}
	mean, most := stat.Mean(known, nil), slices.Max(known)
	summary := "Mean " + metric.Unit.Format(mean) + " (dashed)"
	if most > slices.Min(known) {
		summary += "; max " + metric.Unit.Format(most) + " on " + q.workers[slices.Index(values, most)]
	}
	summary += "."
	above, below := outliers(values, known)
	if len(above) > 0 {
		summary += " Far above the rest: " + human.Workers(q.data.Run().Workers, above) + "."
	}
	if len(below) > 0 {
		summary += " Far below: " + human.Workers(q.data.Run().Workers, below) + "."
	}
	return object{
		"label": label(metric), "unit": metric.Unit, "values": sent, "mean": number(mean), "summary": summary,
		"outliers": append(append([]int{}, above...), below...),
	}, nil
}

// plotted returns the metric that was asked for. Otherwise it is the time at work,
// in which imbalance shows, unless the row does hardly any.
func (q *query) plotted(row views.Row) (*derive.Metric, error) {
	if q.values.Get("metric") != "" || q.metric.Formula != "" {
		return q.metric, nil
	}
	work, err := q.model.Row(row.Key, derive.Work)
	if err != nil || work.Inclusive.Mean < row.Inclusive.Mean/10 {
		return q.metric, err
	}
	return q.options.Metrics.Named(derive.Work)
}

// outliers returns the workers that are far from the rest, the furthest first.
// known holds the values that are not NaN.
func outliers(values, known []float64) (above, below []int) {
	if len(known) < leastCrowd {
		return nil, nil
	}
	median := func(list []float64) float64 { return slices.Sorted(slices.Values(list))[len(list)/2] }
	middle, deviations := median(known), make([]float64, len(known))
	for i, value := range known {
		deviations[i] = math.Abs(value - middle)
	}
	limit := max(outlierDeviations*median(deviations), outlierShare*math.Abs(slices.Max(known)))
	for w, value := range values {
		if value > middle+limit {
			above = append(above, w)
		} else if value < middle-limit {
			below = append(below, w)
		}
	}
	slices.SortStableFunc(above, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	slices.SortStableFunc(below, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	return above, below
}
