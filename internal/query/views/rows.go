package views

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
)

// Number is a value that may be absent. Then it is NaN, and null in JSON.
type Number float64

// Absent reports whether there is no value.
func (n Number) Absent() bool { return math.IsNaN(float64(n)) }

// MarshalJSON writes an absent value as null.
func (n Number) MarshalJSON() ([]byte, error) {
	if n.Absent() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// Value describes a metric over the workers, in its unit. Workers on which a
// derived metric has no value do not count.
type Value struct {
	Mean Number `json:"mean"`
	Max  Number `json:"max"` // absent until the row is measured
	// Heaviest is the index of the first worker with Max. It is -1 if Max is
	// absent, all have 0, or the metric is a statistic.
	Heaviest int `json:"heaviest"`
}

// Row is one line of a view, for one metric. In the bottom-up view the values of
// a caller's row are those of the function at the top, when called that way.
type Row struct {
	Key    Key    `json:"key"`
	Name   string `json:"name"`
	Kind   string `json:"kind"` // that of a [cct.Frame], "file" or "module"
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Module string `json:"module,omitempty"`
	// Context is the id by which commands know the row: the first of the top-down
	// row with the most time, if it joins several. See also [Model.Contexts].
	Context cct.ContextID `json:"context"`
	// Paths counts the top-down rows that it joins, apart from recursive calls.
	Paths       int  `json:"paths"`
	HasChildren bool `json:"has_children"`
	// Inclusive counts what the row calls too, and nothing twice. Exclusive counts
	// a function's loops, except in the top-down view, where they are rows.
	Inclusive Value `json:"inclusive"`
	Exclusive Value `json:"exclusive"`
	// Measured says that the maxima are filled in. See [Model.Measure].
	Measured bool `json:"measured"`
	// Waste is what balancing would save, in seconds, by the verdict's findings at
	// or below the row; OwnWaste by those at it. A root has the verdict's total.
	// It is never the time that the row itself waits, and is the same for any metric.
	Waste    float64 `json:"waste_seconds"`
	OwnWaste float64 `json:"own_waste_seconds"`
	// Waiting is the share of the row's inclusive wall time that is spent waiting.
	Waiting float64 `json:"waiting_share"`

	part *part
}

// Row returns one row, with its means.
func (m *Model) Row(key Key, metric string) (Row, error) {
	p, err := m.resolve(key)
	if err != nil {
		return Row{}, err
	}
	rows, err := m.rows([]*part{p}, metric)
	if err != nil {
		return Row{}, err
	}
	return rows[0], nil
}

// Children returns the rows below a row, with their means, the largest first.
// That reads no worker's data, unless the metric is an activity other than work
// and waiting, or derived and not linear: then it measures the rows.
func (m *Model) Children(key Key, metric string) ([]Row, error) {
	p, err := m.resolve(key)
	if err != nil {
		return nil, err
	}
	return m.Below([]Row{{part: p}}, metric)
}

// rows describes parts.
func (m *Model) rows(parts []*part, name string) ([]Row, error) {
	metric, err := m.metrics.Named(name)
	if err != nil {
		return nil, err
	}
	wall := m.sumsOf(&derive.Term{Name: m.Run().Metrics[cct.Wall].Name})
	waiting := m.sumsOf(&derive.Term{Name: derive.Waiting})
	rows := make([]Row, len(parts))
	for i, p := range parts {
		heaviest := p.tops[0]
		for _, n := range p.tops {
			if wall.inclusive[n] > wall.inclusive[heaviest] {
				heaviest = n
			}
		}
		r := Row{Key: p.key, Name: p.frame.Name, Kind: p.kind, File: p.frame.Source.File, Line: p.frame.Source.Line,
			Module: p.frame.Module, Context: m.nodes[heaviest].entries[0], Paths: len(p.tops),
			HasChildren: m.hasChildren(p), part: p}
		r.Waste, r.OwnWaste = m.waste.of(p)
		all, _ := wall.of(p)
		waits, _ := waiting.of(p)
		r.Waiting = waits / max(all, 1)
		rows[i] = r
	}
	if !m.hasMeans(metric) {
		return rows, m.Measure(rows, name)
	}
	m.fillMeans(rows, metric)
	m.recall(rows, name)
	return rows, nil
}

// hasMeans reports whether a metric's means follow from the summary.
func (m *Model) hasMeans(metric *derive.Metric) bool {
	return metric.Linear() && !slices.ContainsFunc(metric.Terms, func(t *derive.Term) bool {
		return m.moments(t, 0, false) == nil
	})
}

// fillMeans applies a linear metric to the means of its terms.
func (m *Model) fillMeans(rows []Row, metric *derive.Metric) {
	columns, workers := make([][]float64, len(metric.Terms)), float64(len(m.Run().Workers))
	for t, term := range metric.Terms {
		sums := m.sumsOf(term)
		for _, r := range rows {
			inclusive, exclusive := sums.of(r.part)
			columns[t] = append(columns[t], inclusive/workers, exclusive/workers)
		}
	}
	means := metric.Evaluate(columns)
	for i := range rows {
		rows[i].Inclusive = Value{Number(means[2*i]), Number(math.NaN()), -1}
		rows[i].Exclusive = Value{Number(means[2*i+1]), Number(math.NaN()), -1}
	}
}

// Below is like [Model.Children] for several rows at once, whose children follow
// one another. [Row.Parent] tells them apart.
func (m *Model) Below(parents []Row, metric string) ([]Row, error) {
	var parts []*part
	var ends []int
	for _, parent := range parents {
		parts = append(parts, m.below(parent.part)...)
		ends = append(ends, len(parts))
	}
	rows, err := m.rows(parts, metric)
	for i, start := 0, 0; err == nil && i < len(ends); i, start = i+1, ends[i] {
		Sort(rows[start:ends[i]], ByMean)
	}
	return rows, err
}

// Parent returns the key of the row that r was listed as a child of, if it was.
func (r *Row) Parent() Key { return r.part.parent }

// Contexts returns the contexts by which a row is entered. What lies below them
// may be more than the row's: a runtime calls code back. See [Model.Values].
func (m *Model) Contexts(key Key) (contexts []cct.ContextID, err error) {
	p, err := m.resolve(key)
	if err != nil {
		return nil, err
	}
	for _, n := range p.tops {
		contexts = append(contexts, m.nodes[n].entries...)
	}
	slices.Sort(contexts)
	return outermost(m.data.Tree(), contexts), nil
}

// Members returns every context whose own costs are part of a row's inclusive or
// exclusive ones. Source lines are among them.
func (m *Model) Members(key Key, inclusive bool) ([]cct.ContextID, error) {
	p, err := m.resolve(key)
	if err != nil {
		return nil, err
	}
	return m.contextsOf(p, inclusive), nil
}

// Values returns a row's metric on each worker, with NaN where it has none.
func (m *Model) Values(key Key, metric string, inclusive bool) ([]float64, error) {
	chosen, err := m.metrics.Named(metric)
	if err != nil {
		return nil, err
	}
	p, err := m.resolve(key)
	if err != nil {
		return nil, err
	}
	return m.values(p, chosen, inclusive)
}

func (m *Model) values(p *part, metric *derive.Metric, inclusive bool) ([]float64, error) {
	if inclusive && m.isWhole(p) {
		return metric.Values(m.summary.Totals), nil
	}
	if columns := m.keptColumns(p.key, metric); inclusive && columns != nil {
		return metric.Evaluate(columns), nil
	}
	return metric.Across(m.data, m.contextsOf(p, inclusive), false)
}

func (m *Model) isWhole(p *part) bool { return p.tops[0] == 0 && len(m.contexts) == len(m.of) }
