package views

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// ByWorker orders the table by rank and thread.
const ByWorker = "worker"

// ErrOrder is in the error for an order that the table does not have.
var ErrOrder = errors.New("cannot sort the workers")

// Column is one quantity on each worker.
type Column struct {
	*derive.Metric
	Activity bool
	Values   []float64
}

// WorkerTable is the view of the workers.
type WorkerTable struct {
	Run      *cct.Run
	Columns  []Column
	Order    []int  // indices into the run's workers
	SortedBy string // a column, the largest first; "" for the workers' own order
}

// WorkerTable returns each worker's time by activity in all that is in focus, and
// further metrics, sorted by a column or [ByWorker].
func (m *Model) WorkerTable(metrics []string, sortBy string) (*WorkerTable, error) {
	rows, err := m.workerRows(TopDown)
	if err != nil {
		return nil, err
	}
	s, names := &WorkerTable{Run: m.Run()}, []string{ByWorker}
	for i, activity := range derive.Activities {
		c := Column{&derive.Metric{Name: string(activity), Unit: derive.Seconds}, true, make([]float64, len(rows))}
		for w, r := range rows {
			c.Values[w] = r.Seconds[i]
		}
		s.Columns, names = append(s.Columns, c), append(names, c.Name)
	}
	if _, err := m.metrics.Named(sortBy); err == nil {
		metrics = append(slices.Clone(metrics), sortBy)
	}
	for _, name := range metrics {
		if slices.Contains(names[1:], name) {
			continue
		}
		c := Column{}
		c.Values, err = m.Values(TopDown, name, true)
		if err != nil {
			return nil, err
		}
		c.Metric, _ = m.metrics.Named(name)
		s.Columns, names = append(s.Columns, c), append(names, name)
	}
	for w := range rows {
		s.Order = append(s.Order, w)
	}
	switch i := slices.Index(names, sortBy); {
	case i < 0:
		return nil, fmt.Errorf("%w by %q; choose one of %s, or a metric", ErrOrder, sortBy,
			textfmt.Text(strings.Join(names, ", ")))
	case i > 0:
		values := s.Columns[i-1].Values
		slices.SortStableFunc(s.Order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
		s.SortedBy = sortBy
	}
	return s, nil
}
