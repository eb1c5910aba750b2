package selection

import (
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
	s.Workers = data.Run().Workers
	if metric != "" {
		return s, fill(&s, data, contexts, metric)
	}
	wall := s
	if err := fill(&s, data, contexts, workMetric); err != nil || name == "" {
		return s, err
	}
	if err := fill(&wall, data, contexts, "wall"); err != nil || floats.Sum(s.Values) < floats.Sum(wall.Values)/10 {
		return wall, err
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

func fill(s *plots.Series, data metrics.Data, contexts []cct.ContextID, metric string) error {
	run, tree := data.Run(), data.Tree()
	index, counts := cct.Wall, func(cct.State) bool { return true }
	switch metric {
	case workMetric:
		counts = cct.State.Useful
	case waitingMetric:
		counts = func(s cct.State) bool { return s.Activity() == cct.Waiting }
	default:
		names := make([]string, len(run.Metrics))
		for i, m := range run.Metrics {
			names[i] = m.Name
		}
		if index = slices.Index(names, metric); index < 0 {
			return fmt.Errorf("there is no metric %q; choose one of %s, %s, %s", metric, workMetric, waitingMetric, strings.Join(names, ", "))
		}
	}
	s.Metric, s.Unit, s.Values = metric, "", make([]float64, len(run.Workers))
	scale := 1.0
	if run.Metrics[index].Unit == cct.Nanoseconds {
		s.Metric, s.Unit, scale = strings.Replace(metric, "cpu", "CPU", 1)+" time", "s", 1e-9
	}
	within := tree.Below(contexts)
	for w := range run.Workers {
		row, err := data.Row(w)
		if err != nil {
			return err
		}
		for i, key := range row.Keys {
			if within[key.Context] && counts(key.State) {
				s.Values[w] += scale * float64(row.At(i)[index])
			}
		}
	}
	return nil
}
