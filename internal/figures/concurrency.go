package figures

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/derive"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/palette"
	"github.com/hpcimb/hpcimb/internal/timeline"
	"github.com/hpcimb/hpcimb/plots"
)

const (
	// A column holds enough samples, over all workers, for its shares to be steady.
	concurrencyColumns, concurrencySamples = 240, 32
	// surveyed is how many workers are read to choose the functions, before all are.
	surveyed = 128
	// maxFindingBands leaves colours for the functions that take the rest of the time.
	maxFindingBands = 2
)

// Concurrency returns how many workers are at work over time, by function: in
// the context, or else in the whole program.
func (r Request) Concurrency(ctx context.Context) (plots.Chart, error) {
	var c plots.Chart
	g, err := r.grid(concurrencyColumns, max(2, concurrencySamples/r.WorkerCount()))
	if err != nil {
		return c, err
	}
	r.Context = cmp.Or(r.Context, wholeProgram)
	s, m, err := r.overTime()
	if err != nil {
		return c, err
	}
	t := tally{Request: r, chosen: r.Data.Tree().Below(s.contexts)}
	if t.weights, err = weights(m); err != nil {
		return c, err
	}
	b, err := t.bands(ctx, *g)
	if err != nil {
		return c, err
	}
	width := len(b.names) + 1 // the first is for all other functions
	sums, err := t.add(ctx, g, width*g.Columns, func(column int, id cct.ContextID) int { return column*width + b.of[id] })
	if err != nil {
		return c, err
	}
	what := "workers " + cmp.Or(map[string]string{derive.Work: "at work", derive.Waiting: "waiting", derive.Wall: "present"}[m.Name], "in "+m.Name)
	c = plots.Chart{Title: s.name + ": " + what + ", by function", Subtitle: s.path + r.scope(), Metric: what, XName: "time", XUnit: "s",
		Level: float64(len(g.Workers)), LevelName: human.Count(len(g.Workers), "worker"),
		Note: "Means over " + columnLength(g) + ". A function includes what it calls, unless that has a colour of its own."}
	for _, name := range b.names {
		c.Layers = append(c.Layers, plots.Layer{Name: name})
	}
	c.Layers = append(c.Layers, plots.Layer{Name: "other", Colour: palette.Rest})
	addSteps(&c, g, sums)
	slices.SortStableFunc(c.Layers[b.given:len(b.names)], func(a, b plots.Layer) int {
		return cmp.Compare(floats.Sum(b.Values), floats.Sum(a.Values))
	})
	c.Layers = withoutEmpty(c.Layers)
	return c, nil
}

// addSteps fills the layers with steps, since a value holds for its whole column.
// Each column's sums start with that of the last layer.
func addSteps(c *plots.Chart, g *timeline.Grid, sums []int64) {
	at, width := g.From, len(c.Layers)
	for column := range g.Columns {
		length := g.Length(column)
		c.X, at = append(c.X, at.Seconds(), (at+length).Seconds()), at+length
		for i := range c.Layers {
			v := float64(sums[column*width+(i+1)%width]) / float64(max(length, 1))
			c.Layers[i].Values = append(c.Layers[i].Values, v, v)
		}
	}
}

// tally adds up a metric in some contexts.
type tally struct {
	Request
	chosen  []bool
	weights [cct.NumStates]float64
}

// add returns sums of nanoseconds. They are integers, so that the order of the rows cannot matter.
func (t tally) add(ctx context.Context, g *timeline.Grid, size int, place func(column int, id cct.ContextID) int) ([]int64, error) {
	var parts [][]int64
	err := t.scan(ctx, g, func() timeline.Visitor {
		sums := make([]int64, size)
		parts = append(parts, sums)
		return func(_, column int, pieces []timeline.Piece) {
			for _, p := range pieces {
				if weight := t.weights[p.State]; weight > 0 && t.chosen[p.Context] {
					sums[place(column, p.Context)] += int64(weight * float64(p.Length))
				}
			}
		}
	})
	total := make([]int64, size)
	for _, sums := range parts {
		for i, v := range sums {
			total[i] += v
		}
	}
	return total, err
}

// bands chooses the functions to show, from a survey of some of a grid's workers.
func (t tally) bands(ctx context.Context, g timeline.Grid) (*bands, error) {
	tree := t.Data.Tree()
	g.Workers = timeline.Choose(g.Workers, surveyed, timeline.Notable(t.Data.Run(), t.Report.Findings, nil))
	costs, err := t.add(ctx, &g, tree.Len(), func(_ int, id cct.ContextID) int { return int(id) })
	if err != nil {
		return nil, err
	}
	b := newBands(tree, costs)
	for i := range t.Report.Findings {
		if s, ok := t.findingSubject(i); ok && len(b.names) < maxFindingBands && !s.whole() && t.chosen[s.contexts[0]] && t.weights[cct.Working] > 0 {
			b.claim(b.withCaller(s.name, s.contexts), s.contexts)
		}
	}
	return b.fill(t.Rules, len(palette.Distinct())), nil
}
