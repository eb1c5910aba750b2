package metrics

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// Narrow returns some workers' data over a stretch of time. The workers are
// indices into the run's, or nil for all; helpers are left out. The times count
// from the start of the run, and a `to` of zero means its end.
//
// A stretch needs traces, which know the wall time alone: its rows have no other costs.
func Narrow(data Data, workers []int, from, to time.Duration) (Data, error) {
	if workers == nil && from == 0 && to == 0 {
		return data, nil
	}
	whole := data.Run()
	n := &narrowed{Data: data, run: *whole, index: slices.Compact(slices.Sorted(slices.Values(workers))),
		timed: from != 0 || to != 0}
	for w := 0; workers == nil && w < len(whole.Workers); w++ {
		n.index = append(n.index, w)
	}
	start, end := whole.Interval()
	switch length := end.Sub(start); {
	case len(n.index) == 0 || n.index[0] < 0 || n.index[len(n.index)-1] >= len(whole.Workers):
		return nil, fmt.Errorf("the chosen workers are not among the run's %d", len(whole.Workers))
	case n.timed && !whole.Traced:
		return nil, fmt.Errorf("--from and --to need traces, but %w", whole.NeedTraces())
	case n.timed && (from < 0 || from >= length || to != 0 && to <= from):
		return nil, fmt.Errorf("--from and --to leave nothing of a run of %v; give times from its start, "+
			"the earlier first", length.Round(time.Millisecond))
	case to != 0:
		end = start.Add(min(to, length))
	}
	start = start.Add(from)
	n.run.Workers, n.run.Helpers = nil, nil
	for _, w := range n.index {
		worker := whole.Workers[w]
		life := max(worker.End.Sub(worker.Start), 1)
		worker.Start, worker.End = min(max(worker.Start, start), end), max(min(worker.End, end), start)
		share := float64(worker.End.Sub(worker.Start)) / float64(life)
		worker.Queued = time.Duration(share * float64(worker.Queued))
		worker.Waking = time.Duration(share * float64(worker.Waking))
		n.run.Workers = append(n.run.Workers, worker)
	}
	return n, nil
}

type narrowed struct {
	Data
	run   cct.Run
	index []int
	timed bool
}

func (n *narrowed) Run() *cct.Run { return &n.run }

// Trace keeps the blocks as they are. Spans outside the stretch shrink to nothing.
func (n *narrowed) Trace(worker, block int) ([]cct.Span, error) {
	spans, err := n.Data.Trace(n.index[worker], block)
	w := n.run.Workers[worker]
	if !n.timed || len(spans) == 0 {
		return spans, err
	}
	spans = slices.Clone(spans)
	for i := range spans {
		spans[i].End = min(max(spans[i].End, w.Start), w.End)
		if spans[i].End == w.End {
			return spans[:i+1], nil
		}
	}
	return spans, nil
}

func (n *narrowed) Row(worker int) (Row, error) {
	if !n.timed {
		return n.Data.Row(n.index[worker])
	}
	row, places := Row{Width: len(n.run.Metrics)}, map[Key]int{}
	err := EachSpan(n, worker, func(start cct.Time, span cct.Span) bool {
		if key := (Key{span.Context, span.State}); span.State != cct.Absent {
			if _, ok := places[key]; !ok {
				places[key] = len(row.Keys)
				row.Add(key, make([]int64, row.Width)...)
			}
			row.At(places[key])[cct.Wall] += int64(span.End - start)
		}
		return true
	})
	row.Sort()
	return row, err
}

// EachSpan visits the spans of a worker's trace that take any time, for as long
// as visit returns true.
func EachSpan(data Data, worker int, visit func(start cct.Time, span cct.Span) bool) error {
	at, end := data.Run().Workers[worker].Start, data.Run().Workers[worker].End
	for block := 0; at < end; block++ {
		spans, err := data.Trace(worker, block)
		if err != nil || len(spans) == 0 {
			return err
		}
		for _, span := range spans {
			if span.End <= at {
				continue
			}
			if !visit(at, span) {
				return nil
			}
			at = span.End
		}
	}
	return nil
}
