package metrics

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/cct"
)

// Table holds a value for each worker, state and metric.
type Table struct {
	Width  int // the number of metrics
	Values []int64
}

// NewTable returns a table of zeros.
func NewTable(workers, width int) *Table {
	return &Table{width, make([]int64, workers*int(cct.NumStates)*width)}
}

// Worker returns all of a worker's values: Width for each state.
func (t *Table) Worker(worker int) []int64 {
	size := int(cct.NumStates) * t.Width
	return t.Values[worker*size:][:size]
}

// At returns a worker's values in one state, one for each metric.
func (t *Table) At(worker int, state cct.State) []int64 {
	return t.Values[(worker*int(cct.NumStates)+int(state))*t.Width:][:t.Width]
}

// Sum adds up a worker's metric over the states that count, or over all if
// counts is nil.
func (t *Table) Sum(worker, metric int, counts func(cct.State) bool) (sum int64) {
	for state := range cct.NumStates {
		if counts == nil || counts(state) {
			sum += t.At(worker, state)[metric]
		}
	}
	return sum
}

// Add adds a row's costs to a worker's: those in the chosen contexts, or in all
// if chosen is nil. Calls for different workers may be concurrent.
func (t *Table) Add(worker int, row Row, chosen []bool) {
	sums := t.Worker(worker)
	for i, key := range row.Keys {
		if chosen == nil || chosen[key.Context] {
			addTo(sums[int(key.State)*t.Width:], row.At(i))
		}
	}
}

// Stored is data that answers without reading every row, as a database does.
// Call [Across] and [Summarise], which take any data, rather than its methods.
type Stored interface {
	Data
	// Sum adds up each worker's exclusive costs in the chosen contexts.
	Sum(chosen []bool) (*Table, error)
	// Summary returns the statistics over the workers.
	Summary() (*Summary, error)
}

// Across returns what the contexts cost together on each worker: with all that
// lies below them if inclusive is set. No cost counts twice, even if one context
// lies below another. Helpers are left out.
func Across(data Data, contexts []cct.ContextID, inclusive bool) (*Table, error) {
	tree := data.Tree()
	chosen := make([]bool, tree.Len())
	for _, id := range contexts {
		if uint64(id) >= uint64(tree.Len()) {
			return nil, fmt.Errorf("there is no context %d; the last is %d", id, tree.Len()-1)
		}
		chosen[id] = true
	}
	if inclusive {
		chosen = tree.Below(contexts)
	}
	whole, workers := unwrap(data)
	stored, ok := whole.(Stored)
	if !ok {
		table := NewTable(len(data.Run().Workers), len(data.Run().Metrics))
		return table, eachRow(data, func(w int, row Row) { table.Add(w, row, chosen) })
	}
	table, err := stored.Sum(chosen)
	if err != nil || workers == nil {
		return table, err
	}
	part := NewTable(len(workers), table.Width)
	for i, w := range workers {
		copy(part.Worker(i), table.Worker(w))
	}
	return part, nil
}

// unwrap undoes any narrowing by workers alone. It returns their indices in the
// whole, or nil if there was none.
func unwrap(data Data) (whole Data, workers []int) {
	n, ok := data.(*narrowed)
	if !ok || n.timed {
		return data, nil
	}
	whole, outer := unwrap(n.Data)
	if outer == nil {
		return whole, n.index
	}
	for _, w := range n.index {
		workers = append(workers, outer[w])
	}
	return whole, workers
}

// eachRow visits the workers' rows concurrently, and roughly in order.
func eachRow(data Data, visit func(worker int, row Row)) error {
	var group errgroup.Group
	var next atomic.Int64
	workers := len(data.Run().Workers)
	for range min(runtime.GOMAXPROCS(0), workers) {
		group.Go(func() error {
			for w := int(next.Add(1)) - 1; w < workers; w = int(next.Add(1)) - 1 {
				row, err := data.Row(w)
				if err != nil {
					next.Store(int64(workers))
					return err
				}
				visit(w, row)
			}
			return nil
		})
	}
	return group.Wait()
}
