package views

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/metrics"
)

// WorkerRow is one worker's time.
type WorkerRow struct {
	Worker  int       `json:"worker"`  // an index into the run's workers
	Seconds []float64 `json:"seconds"` // in each of [derive.Activities]
}

// workerRows returns each worker's inclusive time in a row, by activity. The root of
// any view gives the whole program's.
func (m *Model) workerRows(key Key) ([]WorkerRow, error) {
	p, err := m.resolve(key)
	if err != nil {
		return nil, err
	}
	table := m.summary.Totals
	if !m.isWhole(p) {
		if table, err = metrics.Across(m.data, m.contextsOf(p, true), false); err != nil {
			return nil, err
		}
	}
	activities, rows := derive.Activities[:], make([]WorkerRow, len(m.Run().Workers))
	for w := range rows {
		rows[w] = WorkerRow{w, make([]float64, len(activities))}
	}
	for state := range cct.NumStates {
		column := slices.Index(activities, state.Activity())
		for w := 0; column >= 0 && w < len(rows); w++ {
			rows[w].Seconds[column] += float64(table.At(w, state)[cct.Wall])
		}
	}
	for _, r := range rows {
		for i := range r.Seconds {
			r.Seconds[i] /= 1e9
		}
	}
	return rows, nil
}
