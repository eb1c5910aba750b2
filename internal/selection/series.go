package selection

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/derive"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/views"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
)

// Series returns a context's inclusive value on each worker. Without a name it
// takes the top finding, or else the whole program. Without a metric it takes the
// last derived one, or the time at work, or the wall time for a context that mostly
// does none. The definitions are those of [derive.New].
func Series(data metrics.Data, report *blame.Report, name, metric string, definitions ...string) (plots.Series, error) {
	contexts, s, err := subject(data.Tree(), report, name)
	if err != nil {
		return s, err
	}
	set, err := derive.New(data.Run(), definitions...)
	if err != nil {
		return s, err
	}
	all := set.All()
	if metric == "" && len(definitions) > 0 {
		metric = all[len(all)-1].Name
	}
	chosen, err := set.Named(cmp.Or(metric, derive.Work))
	if err != nil {
		return s, err
	}
	table, err := across(data, report, contexts, isID(name))
	if err != nil {
		return s, err
	}
	values := chosen.Values(table)
	if metric == "" && name != "" {
		if wall := all[cct.Wall].Values(table); floats.Sum(values) < floats.Sum(wall)/10 {
			chosen, values = all[cct.Wall], wall
		}
	}
	return s, Fill(&s, data.Run().Workers, chosen, values)
}

// across sums up the contexts and what lies below them. The id of a row that is no
// finding gives that row's values, which leave out what a runtime calls back.
func across(data metrics.Data, report *blame.Report, contexts []cct.ContextID, byID bool) (*metrics.Table, error) {
	if !byID || contexts[0] == 0 || slices.ContainsFunc(report.Findings, func(f blame.Finding) bool { return slices.Equal(f.Contexts, contexts) }) {
		return metrics.Across(data, contexts, true)
	}
	_, members, err := views.Joined(data.Tree(), contexts[0])
	if err != nil {
		return nil, err
	}
	return metrics.Across(data, members, false)
}

// Fill puts a metric's value on each worker into a series. Workers without a
// value are left out, and the subtitle says so.
func Fill(s *plots.Series, workers []cct.Worker, m *derive.Metric, values []float64) error {
	s.Metric, s.Unit, s.Workers, s.Values = m.Name, "", nil, nil
	if m.Unit != derive.Count {
		s.Unit = string(m.Unit)
	}
	switch {
	case m.Formula != "":
		s.Metric += " = " + m.Formula
	case m.Unit == derive.Seconds:
		s.Metric = strings.Replace(m.Name, "cpu", "CPU", 1) + " time"
	}
	for w, value := range values {
		if !math.IsNaN(value) {
			s.Workers, s.Values = append(s.Workers, workers[w]), append(s.Values, value)
		}
	}
	if len(s.Values) == 0 {
		return fmt.Errorf("%s has no value on any worker here, as after a division by zero; choose another context or metric", s.Metric)
	}
	if absent := len(values) - len(s.Values); absent > 0 {
		s.Subtitle += fmt.Sprintf(" (without %s on which it has no value)", human.Count(absent, "worker"))
	}
	return nil
}

func subject(tree *cct.Tree, report *blame.Report, name string) (contexts []cct.ContextID, s plots.Series, err error) {
	switch {
	case name != "":
		if contexts, err = Contexts(tree, name); err != nil {
			return nil, s, err
		}
	case len(report.Findings) > 0 && len(report.Findings[0].Contexts) > 0:
		contexts = report.Findings[0].Contexts
	default:
		contexts = []cct.ContextID{0}
	}
	for _, f := range report.Findings {
		if f.Context == contexts[0] && len(f.Path) > 0 && !slices.ContainsFunc(f.Contexts, func(id cct.ContextID) bool { return int(id) >= tree.Len() }) {
			s.Title = fmt.Sprintf("%s: balancing would save %s", f.Path[len(f.Path)-1], human.Seconds(f.WasteSeconds))
			s.Subtitle = strings.Join(f.Path, " > ")
			return f.Contexts, s, nil
		}
	}
	if contexts[0] == 0 || int(contexts[0]) >= tree.Len() {
		return []cct.ContextID{0}, plots.Series{Title: report.Program, Subtitle: "the whole program"}, nil
	}
	return contexts, plots.Series{Title: tree.Frame(contexts[0]).Name, Subtitle: Path(tree, contexts[0])}, nil
}
