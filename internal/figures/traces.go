package figures

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/derive"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/timeline"
	"github.com/hpcimb/hpcimb/plots"
)

// grid covers the request's time and workers with at most the given number of
// columns, each of which is at least some samples long.
func (r Request) grid(columns, samples int) (*timeline.Grid, error) {
	g, err := timeline.NewGrid(r.Data, timeline.Options{From: r.From, To: r.To, Columns: columns, Workers: r.Workers})
	if period := r.Data.Run().Period; err == nil && period > 0 && samples > 0 {
		g.Columns = max(1, min(columns, int((g.To-g.From)/period)/samples))
	}
	return g, err
}

// scan is [timeline.Grid.Scan] with a progress bar.
func (r Request) scan(ctx context.Context, g *timeline.Grid, newVisitor func() timeline.Visitor) error {
	bar := r.Progress.Start("reading traces", len(g.Workers))
	defer bar.Finish()
	g.Progress = func(float64) { bar.Step() }
	return g.Scan(ctx, newVisitor)
}

// columnLength words the time in one column.
func columnLength(g *timeline.Grid) string { return human.Seconds(g.Length(0).Seconds()) }

// weights says how much a second in each state adds to a metric of the wall time.
func weights(m *derive.Metric) (w [cct.NumStates]float64, err error) {
	columns := make([][]float64, len(m.Terms))
	for i, t := range m.Terms {
		columns[i] = make([]float64, cct.NumStates)
		for state, counts := range t.States {
			if counts {
				columns[i][state] = 1e9
			}
		}
	}
	if copy(w[:], m.Evaluate(columns)); !m.Linear() || slices.Min(w[:]) < 0 {
		return w, notAdditive(m)
	}
	return w, nil
}

// lanes returns a grid's rows without values. The heaviest workers of a finding are marked.
func (r Request) lanes(g *timeline.Grid, s subject) plots.Lanes {
	run := r.Data.Run()
	l := plots.Lanes{Subtitle: s.path + r.scope(), From: g.From.Seconds(), To: g.To.Seconds(), Columns: g.Columns}
	for _, w := range g.Workers {
		l.Workers = append(l.Workers, run.Workers[w])
	}
	if s.finding == nil {
		return l
	}
	heavy := *s.finding
	heavy.Heaviest = slices.DeleteFunc(slices.Clone(heavy.Heaviest), func(load blame.Load) bool {
		// One that may be at the mean, or is not half as far above it as the first, is no outlier.
		excess := load.Seconds - heavy.MeanSeconds
		return excess <= load.ErrorSeconds || 2*excess < heavy.Heaviest[0].Seconds-heavy.MeanSeconds
	})
	var marked []int
	for _, w := range timeline.Notable(run, []blame.Finding{heavy}, nil) {
		if row, shown := slices.BinarySearch(g.Workers, w); shown {
			l.Marked, marked = append(l.Marked, row), append(marked, w)
		}
	}
	l.MarkedName = fmt.Sprintf("heaviest in %s: %s", human.Shorten(s.name, 40), human.Workers(run.Workers, marked))
	return l
}
