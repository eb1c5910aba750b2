package selection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
)

// Two metrics that are parts of the wall time.
const (
	workMetric    = "work" // with the program's own I/O, as in findings
	waitingMetric = "waiting"
)

// Series returns a context's inclusive value on each worker. Without a name it
// takes the top finding, or else the whole program. Without a metric it takes
// the time at work, or the wall time for a context that mostly does none.
func Series(data metrics.Data, report *blame.Report, name, metric string) (plots.Series, error) {
	contexts, s, err := subject(data.Tree(), report, name)
	if err != nil {
		return s, err
	}
	run := data.Run()
	chosen, err := measureNamed(run, cmp.Or(metric, workMetric))
	if err != nil {
		return s, err
	}
	table, err := metrics.Across(data, contexts, true)
	if err != nil {
		return s, err
	}
	s.Workers = run.Workers
	chosen.fill(&s, run, table)
	if metric == "" && name != "" {
		wall := s
		measure{name: "wall", index: cct.Wall}.fill(&wall, run, table)
		if floats.Sum(s.Values) < floats.Sum(wall.Values)/10 {
			return wall, nil
		}
	}
	return s, nil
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

// measure is a metric in some states, or in all if counts is nil.
type measure struct {
	name   string
	index  int
	counts func(cct.State) bool
}

func measureNamed(run *cct.Run, name string) (measure, error) {
	switch name {
	case workMetric:
		return measure{name, cct.Wall, cct.State.Useful}, nil
	case waitingMetric:
		return measure{name, cct.Wall, metrics.IsWaiting}, nil
	}
	names := make([]string, len(run.Metrics))
	for i, m := range run.Metrics {
		names[i] = m.Name
	}
	if index := slices.Index(names, name); index >= 0 {
		return measure{name, index, nil}, nil
	}
	return measure{}, fmt.Errorf("there is no metric %q; choose one of %s, %s, %s", name, workMetric, waitingMetric, strings.Join(names, ", "))
}

func (m measure) fill(s *plots.Series, run *cct.Run, table *metrics.Table) {
	s.Metric, s.Unit, s.Values = m.name, "", make([]float64, len(run.Workers))
	scale := 1.0
	if run.Metrics[m.index].Unit == cct.Nanoseconds {
		s.Metric, s.Unit, scale = strings.Replace(m.name, "cpu", "CPU", 1)+" time", "s", 1e-9
	}
	for w := range s.Values {
		s.Values[w] = scale * float64(table.Sum(w, m.index, m.counts))
	}
}
