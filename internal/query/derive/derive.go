// Package derive names the quantities that can be shown: a run's own metrics, the
// times of the activities, and arithmetic over those and their statistics.
package derive

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// Metrics that every run has.
const (
	Wall    = "wall"
	Work    = "work" // with the program's own I/O, as in findings
	Waiting = "waiting"
)

// Activities is the order in which all are shown: the program's own first. Each is a metric too.
var Activities = [...]cct.Activity{cct.Work, cct.Blocked, cct.Waiting, cct.Communication, cct.Overhead, cct.Startup,
	cct.Unclassified, cct.Paused, cct.Stop}

// Unit is what a metric's values count.
type Unit string

// The units.
const (
	Seconds Unit = "s"
	Bytes   Unit = "bytes"
	Count   Unit = "count"
	Number  Unit = "" // a ratio, or a mixture of units
)

// Format words a value. NaN, which stands for an absent value, is "-".
func (u Unit) Format(v float64) string {
	switch {
	case !finite(v):
		return "-"
	case u == Seconds:
		return textfmt.Seconds(v)
	case u == Bytes:
		return textfmt.Bytes(v)
	case u == Count && v == float64(int64(v)):
		return textfmt.Decimal(v, 0)
	}
	return textfmt.Significant(v)
}

// Term is one of a run's metrics, in some states.
type Term struct {
	Name   string
	Index  int                 // into the run's metrics
	States [cct.NumStates]bool // those that count
}

// Column returns the term's sum on each worker of a table.
func (t *Term) Column(table *metrics.Table) []float64 {
	column := make([]float64, len(table.Values)/(table.Width*int(cct.NumStates)))
	for w := range column {
		values, sum := table.Worker(w), int64(0)
		for state, counts := range t.States {
			if counts {
				sum += values[state*table.Width+t.Index]
			}
		}
		column[w] = float64(sum)
	}
	return column
}

// Metric is a quantity that has a value on each worker, for any set of contexts.
type Metric struct {
	Name    string `json:"name"`
	Unit    Unit   `json:"unit"`
	Formula string `json:"formula,omitempty"` // "" unless it is derived
	// Terms are what it is computed from. A metric that is not derived has one.
	Terms []*Term `json:"-"`
	root  *formula
}

// Linear reports whether the metric is a weighted sum of its terms. Then its mean
// follows from their means, and the values of contexts add up.
func (m *Metric) Linear() bool { return m.root.linear }

// Uniform reports whether the metric is made of statistics alone, and so is the
// same on every worker.
func (m *Metric) Uniform() bool { return m.root.uniform }

// Traced reports whether traces hold all that the metric needs, so that it is
// known for a stretch of the run.
func (m *Metric) Traced() bool {
	return !slices.ContainsFunc(m.Terms, func(t *Term) bool { return t.Index != cct.Wall })
}

// Values returns the metric on each worker of a table. Where it has no value,
// as after a division by zero, there is NaN.
func (m *Metric) Values(table *metrics.Table) []float64 {
	columns := make([][]float64, len(m.Terms))
	for i, t := range m.Terms {
		columns[i] = t.Column(table)
	}
	return m.Evaluate(columns)
}

// Evaluate is like [Metric.Values], given a column of sums for each of the Terms.
// It does not change them.
func (m *Metric) Evaluate(columns [][]float64) []float64 {
	e := evaluation{terms: m.Terms, columns: columns}
	return e.of(m.root)
}

// Across returns the metric on each worker, for some contexts together: with
// all that lies below them if inclusive is set.
func (m *Metric) Across(data metrics.Data, contexts []cct.ContextID, inclusive bool) ([]float64, error) {
	table, err := metrics.Across(data, contexts, inclusive)
	if err != nil {
		return nil, err
	}
	return m.Values(table), nil
}

// Set holds the metrics of one run. It may be used concurrently.
type Set struct{ list []*Metric }

// New returns a run's metrics and those that the definitions add. Each is
// NAME=FORMULA, and may use the ones before it.
func New(run *cct.Run, definitions ...string) (*Set, error) {
	s := &Set{}
	for i, m := range run.Metrics {
		s.addTerm(m.Name, i, m.Unit, func(cct.State) bool { return true })
	}
	s.addTerm(Work, cct.Wall, cct.Nanoseconds, cct.State.Useful)
	for _, a := range Activities[1:] {
		s.addTerm(string(a), cct.Wall, cct.Nanoseconds, func(state cct.State) bool { return state.Activity() == a })
	}
	for _, text := range definitions {
		if err := s.define(text); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Set) addTerm(name string, index int, unit string, counts func(cct.State) bool) {
	if s.find(name) != nil {
		return
	}
	term := &Term{Name: name, Index: index}
	for state := range cct.NumStates {
		term.States[state] = counts(state)
	}
	root := &formula{term: term, number: 1, linear: true, powers: powers{count: 1}}
	switch unit {
	case cct.Nanoseconds:
		root.number, root.powers = 1e9, powers{seconds: 1}
	case cct.Bytes:
		root.powers = powers{bytes: 1}
	}
	s.list = append(s.list, &Metric{Name: name, Unit: root.unit(), Terms: []*Term{term}, root: root})
}

// All lists the metrics: the run's own, the activities, then the derived ones.
func (s *Set) All() []*Metric { return slices.Clone(s.list) }

// Named returns a metric, or an error that lists the choices.
func (s *Set) Named(name string) (*Metric, error) {
	if m := s.find(name); m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("there is no metric %q; choose one of %s", name, s.names())
}

func (s *Set) find(name string) *Metric {
	if i := slices.IndexFunc(s.list, func(m *Metric) bool { return m.Name == name }); i >= 0 {
		return s.list[i]
	}
	return nil
}

func (s *Set) names() string {
	names := make([]string, len(s.list))
	for i, m := range s.list {
		names[i] = textfmt.Text(m.Name)
	}
	return strings.Join(names, ", ")
}
