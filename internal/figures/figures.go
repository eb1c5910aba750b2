// Package figures turns a result into the data of a picture, which package plots draws. kinds.go lists
// the kinds of picture.
package figures

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/cli/progress"
	"github.com/hpcimb/hpcimb/internal/figures/layout"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
)

// Request says what to draw. Its methods make one figure each. They all take a
// context, so that a table can hold them, but only those that read traces heed it.
type Request struct {
	Data   metrics.Data // the whole run
	Report *blame.Report
	Path   []blame.Leg // the report's critical path
	Rules  *rules.Rules
	// Workers, From and To narrow the figure, as in [metrics.Narrow]. The workers ascend.
	Workers  []int
	From, To time.Duration
	// Context, Metric and Definitions are optional, and are read as by [query.SubjectOf] and seriesOf.
	Context, Metric string
	Definitions     []string
	Value           string            // optional: one of the program's named values
	Statistic       string            // of its records on a worker; "" leaves it to the figure
	Progress        *progress.Display // may be nil
	Pass            *Pass             // may be nil
	Events          *layout.Events    // of Data; only the figures of OpenMP need them
}

// UnfitError says why a figure cannot show the metric that was asked for, though others may.
type UnfitError string

func (e UnfitError) Error() string { return string(e) }

// wholeProgram is the name of the root context.
const wholeProgram = "0"

// series returns the value of the context, or else of the top finding, on each worker.
func (r Request) series(context.Context) (plots.Series, error) {
	if r.Value != "" {
		return r.valueSeries()
	}
	data, err := metrics.Narrow(r.Data, r.Workers, r.From, r.To)
	if err != nil {
		return plots.Series{}, err
	}
	m, err := r.metric(derive.Work, r.timed())
	if err != nil {
		return plots.Series{}, err
	}
	about, err := r.subject(r.contextFor(m))
	if err != nil {
		return plots.Series{}, err
	}
	s, err := seriesOf(data, about, r.Metric, r.Definitions...)
	s.Subtitle += r.scope()
	// Without this, the saving in the title would seem to contradict the picture.
	if about.Finding != nil && about.Finding.Trend == blame.Rotating {
		s.Subtitle += " (workers take turns at being late, which totals hide)"
	}
	return s, err
}

// workerCount returns the number of workers that are asked for.
func (r Request) workerCount() int { return cmp.Or(len(r.Workers), len(r.Data.Run().Workers)) }

func (r Request) timed() bool { return r.From != 0 || r.To != 0 }

// contextFor gives "" for the top finding. A finding is work, so a metric that
// counts none, such as waiting or bytes, is about the whole program instead.
func (r Request) contextFor(m *derive.Metric) string {
	if r.Context == "" && (m.Unit == derive.Bytes || !slices.ContainsFunc(m.Terms, func(t *derive.Term) bool {
		return t.States[cct.Working]
	})) {
		return wholeProgram
	}
	return r.Context
}

func (r Request) namesMetric() bool { return r.Metric != "" || len(r.Definitions) > 0 }

// metric returns the one asked for, or else the fallback.
func (r Request) metric(fallback string, fromTraces bool) (*derive.Metric, error) {
	set, err := derive.New(r.Data.Run(), r.Definitions...)
	if err != nil {
		return nil, err
	}
	if all := set.All(); len(r.Definitions) > 0 {
		fallback = all[len(all)-1].Name
	}
	m, err := set.Named(cmp.Or(r.Metric, fallback))
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(m.Terms, func(t *derive.Term) bool { return t.Index != cct.Wall }); fromTraces && i >= 0 {
		return nil, UnfitError(fmt.Sprintf(
			"traces hold no %s; over time, or with --from or --to, plot wall, an activity such as work or waiting, "+
				"or a metric derived from those", textfmt.Text(m.Terms[i].Name)))
	}
	return m, nil
}

// scope ends a subtitle with what the figure was narrowed to.
func (r Request) scope() (words string) {
	if r.Workers != nil {
		words += ", on " + textfmt.Workers(r.Data.Run().Workers, r.Workers)
	}
	if r.From != 0 {
		words += ", from " + seconds(r.From)
	}
	if r.To != 0 {
		words += ", until " + seconds(r.To)
	}
	return words
}

// seconds gives a time as the user typed it: rounding could make the ends of a zoom equal.
func seconds(d time.Duration) string { return strconv.FormatFloat(float64(d)/1e9, 'f', -1, 64) + " s" }

func (r Request) subject(name string) (query.Subject, error) {
	return query.SubjectOf(r.Data.Tree(), r.Rules, r.Report, name)
}

func (r Request) findingSubject(i int) (query.Subject, bool) {
	return query.FindingSubject(r.Data.Tree(), &r.Report.Findings[i])
}

// findingName names the code of a finding, or is "" if that does not fit the tree.
func (r Request) findingName(i int) string {
	s, _ := r.findingSubject(i)
	return s.Name
}

// overTime returns the subject and the metric of a figure that is made from traces.
// The metric is work by default, or the wall time for code that mostly does none.
func (r Request) overTime() (query.Subject, *derive.Metric, error) {
	m, err := r.metric(derive.Work, true)
	if err != nil {
		return query.Subject{}, nil, err
	}
	s, err := r.subject(r.contextFor(m))
	if err != nil || r.namesMetric() || s.Whole() || s.Finding != nil {
		return s, m, err
	}
	table, err := metrics.Across(r.Data, s.Contexts, true)
	if err != nil {
		return s, nil, err
	}
	wall, err := r.metric(derive.Wall, true)
	if err == nil && floats.Sum(m.Values(table)) < floats.Sum(wall.Values(table))/10 {
		m = wall
	}
	return s, m, err
}

// axisWords gives a metric's name and unit as a series has them.
func axisWords(m *derive.Metric) (name, unit string) {
	var s plots.Series
	_ = fillSeries(&s, make([]cct.Worker, 1), m, []float64{0}) // fails only for lack of a value
	return s.Metric, s.Unit
}
