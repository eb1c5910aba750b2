// Package metrics holds sparse values per context and worker, and statistics
// over workers that merge exactly, in any order.
package metrics

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// Key says where and in which state a cost arose.
type Key struct {
	Context cct.ContextID
	State   cct.State
}

// Row is one worker's exclusive costs. A context that it lacks cost nothing.
type Row struct {
	Width  int     // the number of metrics
	Keys   []Key   // ascending, once the row is sorted
	Values []int64 // Width values for each key
}

// At returns the values of the i-th key, one for each metric.
func (r *Row) At(i int) []int64 { return r.Values[i*r.Width : (i+1)*r.Width] }

// Add appends a cost. Keys may repeat and come in any order until Sort.
func (r *Row) Add(key Key, values ...int64) {
	r.Keys, r.Values = append(r.Keys, key), append(r.Values, values...)
}

func addTo(sums, values []int64) {
	sums = sums[:len(values)]
	for m, value := range values {
		sums[m] += value
	}
}

// Total returns the sum of one metric.
func (r *Row) Total(metric int) (total int64) {
	for i := metric; i < len(r.Values); i += r.Width {
		total += r.Values[i]
	}
	return total
}

// Validate checks that r is sorted and fits a tree of the given size.
func (r *Row) Validate(contexts int) error {
	if len(r.Values) != len(r.Keys)*r.Width {
		return fmt.Errorf("%d values do not fit %d keys", len(r.Values), len(r.Keys))
	}
	for _, key := range r.Keys {
		if int(key.Context) >= contexts || key.State >= cct.NumStates {
			return fmt.Errorf("context %d or state %d does not exist", key.Context, key.State)
		}
	}
	if !r.ascends() {
		return errors.New("the keys are out of order")
	}
	if len(r.Values) > 0 && slices.Min(r.Values) < 0 {
		return errors.New("a cost is negative")
	}
	return nil
}

// Data is a merged measurement. Its methods may be called concurrently, and
// callers must not change what Run and Tree return.
type Data interface {
	Run() *cct.Run
	Tree() *cct.Tree
	// Row returns the sorted costs of Run().Workers[worker]. The numbers after
	// the last worker's stand for Run().Helpers.
	Row(worker int) (Row, error)
	// Trace returns one block of a worker's trace. Blocks count from 0 and are
	// never empty until the trace is at its end.
	Trace(worker, block int) ([]cct.Span, error)
}
