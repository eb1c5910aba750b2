package figures

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/query/timeline"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
)

// negligible is the share of the largest part below which a negative one is sampling noise.
const negligible = 0.01

// breakdown returns each worker's activities in the context, or else in the whole program.
func (r Request) breakdown(context.Context) (plots.Stack, error) {
	var stack plots.Stack
	data, err := metrics.Narrow(r.Data, r.Workers, r.From, r.To)
	if err != nil {
		return stack, err
	}
	m, err := r.metric(derive.Wall, r.timed())
	if err != nil {
		return stack, err
	}
	s, err := r.subject(cmp.Or(r.Context, wholeProgram))
	if err != nil {
		return stack, err
	}
	table, err := metrics.Across(data, s.Contexts, true)
	if err != nil {
		return stack, err
	}
	stack = plots.Stack{Title: s.Name + ": activities of each worker", Subtitle: s.Path + r.scope(),
		Workers: data.Run().Workers}
	stack.Metric, stack.Unit = axisWords(m)
	var least, most float64
	for _, a := range timeline.Activities {
		values := within(m, table, a)
		least, most = min(least, floats.Min(values)), max(most, floats.Max(values))
		for w := range values {
			values[w] = max(values[w], 0)
		}
		layer := activityLayer(a, values)
		if m.Formula != "" || m.Terms[0].Index != cct.Wall { // "most work" would speak of the time
			layer.Name = "during " + layer.Name
		}
		stack.Layers = append(stack.Layers, layer)
	}
	if !m.Linear() || least < -negligible*most {
		return stack, notAdditive(m)
	}
	stack.Layers = withoutEmpty(stack.Layers)
	return stack, nil
}

// within returns the part of a linear metric that arose in one activity, on each worker.
func within(m *derive.Metric, table *metrics.Table, a cct.Activity) []float64 {
	columns := make([][]float64, len(m.Terms))
	for i, t := range m.Terms {
		part := *t
		for state := range cct.NumStates {
			part.States[state] = t.States[state] && state.Activity() == a
		}
		columns[i] = part.Column(table)
	}
	return m.Evaluate(columns)
}

func notAdditive(m *derive.Metric) error {
	return UnfitError(fmt.Sprintf("%s cannot be stacked, since it is no sum of parts that are all positive; "+
		"plot it with --kind scatter or heatmap", textfmt.Text(m.Name)))
}

func activityLayer(a cct.Activity, values []float64) plots.Layer {
	return plots.Layer{Name: string(a), Colour: palette.Activity(a), Values: values}
}

// withoutEmpty keeps the legend to what is in the picture, but keeps one layer at least.
func withoutEmpty(layers []plots.Layer) []plots.Layer {
	kept := slices.DeleteFunc(slices.Clone(layers), func(l plots.Layer) bool { return floats.Max(l.Values) == 0 })
	if len(kept) == 0 {
		return layers[:1]
	}
	return kept
}
