package viewer

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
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
	stats := metrics.Accumulate(known)
	mean, most := stats.Mean, stats.Max
	summary := "Mean " + metric.Unit.Format(mean) + " (dashed)"
	if most > stats.Min {
		summary += "; max " + metric.Unit.Format(most) + " on " + q.workers[slices.Index(values, most)]
	}
	summary += "."
	above, below := plots.Outliers(values)
	// The page has room to name only the first, so those are the furthest.
	slices.SortStableFunc(above, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	slices.SortStableFunc(below, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	if len(above) > 0 {
		summary += " Far above the rest: " + textfmt.Workers(q.data.Run().Workers, above) + "."
	}
	if len(below) > 0 {
		summary += " Far below: " + textfmt.Workers(q.data.Run().Workers, below) + "."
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
