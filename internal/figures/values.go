package figures

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/layout"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/report/caption"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
)

// steps returns the length and the waste of each marked step.
func (r Request) steps(context.Context) (plots.Diagram, error) {
	if r.namesMetric() || r.Context != "" {
		return plots.Diagram{}, UnfitError(
			"the plot of steps shows the whole program's waste, and takes no --context, --metric or --derive")
	}
	p, err := layout.Steps(r.Report, layout.Window{})
	if err != nil {
		return plots.Diagram{}, unfit(err)
	}
	p.Title += r.scope()
	return p.Diagram, nil
}

func (r Request) value(name string) (*values.Value, error) {
	if r.timed() || r.namesMetric() {
		return nil, UnfitError("a value is a total over the whole run, and takes no --from, --to, --metric or --derive")
	}
	set, err := values.Read(r.Data, r.Workers)
	if err != nil {
		return nil, err
	}
	return set.Named(name)
}

// valueSeries returns a named value on each worker that has it.
func (r Request) valueSeries() (s plots.Series, err error) {
	if r.Context != "" {
		return s, UnfitError("a value belongs to no context; plot a context's time against it with --kind value")
	}
	v, err := r.value(r.Value)
	if err != nil {
		return s, err
	}
	statistic := cmp.Or(r.Statistic, "mean")
	numbers, places := v.Known(statistic)
	if len(numbers) == 0 {
		return s, fmt.Errorf("%q has no finite %s on any worker; `report --view values` counts its records", v.Name,
			values.Words(statistic))
	}
	s = plots.Series{Title: v.Name, Subtitle: r.Report.Program + ": the " + values.Words(statistic) +
		" on each worker" + r.scope(), Metric: v.Name, Values: numbers}
	for _, i := range places {
		s.Workers = append(s.Workers, v.Workers[i])
	}
	if absent := r.workerCount() - len(places); absent > 0 {
		s.Subtitle += fmt.Sprintf(" (without %s on which it has no value)", textfmt.Count(absent, "worker"))
	}
	return s, nil
}

// dot is a worker or a rank, with its value and its time.
type dot struct {
	name           string
	value, seconds float64
}

// against returns the time in a context, or else in the top finding, against a
// value, or else against the one that the finding follows.
func (r Request) against(context.Context) (d plots.Diagram, err error) {
	about, err := r.subject(r.Context)
	if err != nil {
		return d, err
	}
	name, statistic, follows := r.Value, cmp.Or(r.Statistic, "sum"), (*blame.Follows)(nil)
	if f := about.Finding; f != nil && f.Follows != nil && (name == "" || name == f.Follows.Value) {
		name, statistic = f.Follows.Value, cmp.Or(r.Statistic, f.Follows.Statistic)
		if statistic == f.Follows.Statistic {
			follows = f.Follows
		}
	}
	if name == "" {
		return d, UnfitError("this code follows no value; name one with --value (`report --view values` lists them)")
	}
	v, err := r.value(name)
	if err != nil {
		return d, err
	}
	times, err := r.workIn(about, follows != nil && follows.Metric == "cpu")
	if err != nil {
		return d, err
	}
	byRank := follows != nil && follows.Among == "ranks" || follows == nil && oneInEachRank(v.Workers, times.Workers)
	dots := pairUp(v, statistic, times, byRank)
	if len(dots) == 0 {
		return d, fmt.Errorf("%q has no finite %s on any worker; `report --view values` counts its records", v.Name,
			values.Words(statistic))
	}
	d = plots.Diagram{Title: about.Name + " against " + name, Subtitle: about.Path + r.scope()}
	drawDots(&d, dots, name+", "+values.Words(statistic),
		map[bool]string{true: "a rank", false: "a worker"}[byRank], follows)
	return d, nil
}

func (r Request) workIn(about query.Subject, cpu bool) (plots.Series, error) {
	data, err := metrics.Narrow(r.Data, r.Workers, 0, 0)
	if err != nil {
		return plots.Series{}, err
	}
	if cpu {
		return seriesOf(data, about, "cpu")
	}
	return seriesOf(data, about, "", "useful=work+blocked")
}

// oneInEachRank reports whether a value stands for whole ranks, of which there are several.
func oneInEachRank(recorders, all []cct.Worker) bool {
	ranks := slices.CompactFunc(slices.Clone(recorders), func(x, y cct.Worker) bool { return x.Rank == y.Rank })
	return len(ranks) == len(recorders) && len(ranks) > 1 && slices.ContainsFunc(all, func(w cct.Worker) bool {
		return w.Thread > 0
	})
}

func pairUp(v *values.Value, statistic string, times plots.Series, byRank bool) (dots []dot) {
	key := func(w cct.Worker) [2]int {
		if byRank {
			return [2]int{w.Rank}
		}
		return [2]int{w.Rank, w.Thread}
	}
	amounts, seconds := map[[2]int]float64{}, map[[2]int]float64{}
	numbers, places := v.Known(statistic)
	for i, place := range places {
		amounts[key(v.Workers[place])] += numbers[i]
	}
	for i, w := range times.Workers {
		seconds[key(w)] += times.Values[i]
	}
	threaded := slices.ContainsFunc(times.Workers, func(w cct.Worker) bool { return w.Thread > 0 })
	for _, w := range times.Workers {
		if amount, ok := amounts[key(w)]; ok && math.Abs(amount) < 1e90 {
			name := fmt.Sprint("rank ", w.Rank)
			if threaded && !byRank {
				name = w.String()
				if times.Workers[0].Rank == times.Workers[len(times.Workers)-1].Rank {
					name = fmt.Sprint("thread ", w.Thread)
				}
			}
			dots = append(dots, dot{name, amount, seconds[key(w)]})
			delete(amounts, key(w))
		}
	}
	return dots
}

// drawDots lays out both axes from the origin, so that proportion can be seen.
func drawDots(d *plots.Diagram, dots []dot, xName, each string, follows *blame.Follows) {
	const room, named, cells = 1.12, 8, 300
	slices.SortStableFunc(dots, func(x, y dot) int { return cmp.Compare(y.seconds, x.seconds) })
	amounts := make([]float64, len(dots))
	for i, p := range dots {
		amounts[i] = p.value
	}
	low, high, scale := min(floats.Min(amounts), 0), max(floats.Max(amounts), 0), 1.0
	if size := max(high, -low); size > 0 && (size < 4 || size > 1e9) { // an axis without a unit marks whole numbers
		scale = math.Pow(10, math.Floor(math.Log10(size))-1)
		xName += ", in units of " + values.Format(scale)
	}
	d.X = plots.Axis{Name: xName, Min: room * low / scale, Max: max(room*high/scale, 1)}
	d.Y = []plots.Axis{{Name: "useful time", Unit: "s", Max: max(room*dots[0].seconds, 1e-9)}}
	if follows != nil {
		d.Note = "T" + caption.Following(follows)[1:] + "."
		if follows.Metric == "cpu" {
			d.Y[0].Name = "CPU time"
		}
		if follows.Steps > 0 {
			d.Note += " The marks are totals over the run."
		}
	}
	if follows != nil && follows.Relation == blame.Proportional {
		end := min(d.X.Max, d.Y[0].Max/follows.SecondsPerUnit/scale)
		d.Groups = append(d.Groups, plots.Group{Name: "proportion", Colour: palette.Rest, Form: plots.Line,
			Shapes: []plots.Shape{{X1: end, Y1: end * scale * follows.SecondsPerUnit}}})
	}
	marks, drawn := plots.Group{Name: each, Colour: palette.Chosen, Form: plots.Mark}, map[[2]int]bool{}
	for i, p := range dots {
		s := plots.Shape{X0: p.value / scale, X1: p.value / scale, Y0: p.seconds, Y1: p.seconds}
		if i == 0 || len(dots) <= named {
			s.Label = p.name
		}
		if cell := [2]int{int(cells * s.X0 / (d.X.Max - d.X.Min)), int(cells * s.Y0 / d.Y[0].Max)}; !drawn[cell] {
			drawn[cell], marks.Shapes = true, append(marks.Shapes, s)
		}
	}
	d.Groups = append(d.Groups, marks)
}
