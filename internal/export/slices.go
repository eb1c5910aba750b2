package export

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// slice is a stretch, in microseconds, in which every sample has a frame at one depth.
type slice struct {
	stack    cct.ContextID
	from, to int64
}

// slicer turns traces into nested slices. A long trace is thinned by leaving out
// the shortest: those that stay are exact, and their callers stay too.
type slicer struct {
	*stacks
	data   metrics.Data
	origin cct.Time
}

// each visits a worker's slices as they end.
func (s *slicer) each(worker int, visit func(slice)) error {
	var open []slice
	var path []cct.ContextID
	var now int64
	closeTo := func(depth int) {
		for ; len(open) > depth; open = open[:len(open)-1] {
			last := open[len(open)-1]
			visit(slice{last.stack, last.from, now})
		}
	}
	err := metrics.EachSpan(s.data, worker, func(start cct.Time, span cct.Span) bool {
		from, to := start.Sub(s.origin).Microseconds(), span.End.Sub(s.origin).Microseconds()
		if from == to {
			return true
		}
		path = s.path(path, s.at(span.Context, span.State))
		if span.State == cct.Absent {
			path = path[:0]
		}
		shared := 0
		for shared < min(len(open), len(path)) && open[shared].stack == path[shared] {
			shared++
		}
		closeTo(shared)
		for _, id := range path[shared:] {
			open = append(open, slice{stack: id, from: from})
		}
		now = to
		return true
	})
	closeTo(0)
	return err
}

// shortest returns the least power of two such that the slices of that length or more fit into some bytes.
func (s *slicer) shortest(r Request, workers []int, budget int) (int64, error) {
	var sizes [63]int // by the logarithm of the length
	err := r.pass("sizing", len(workers), func(i int) error {
		return s.each(workers[i], func(slice slice) {
			sizes[bits.Len64(uint64(slice.to-slice.from))-1] += sliceBytes + len(s.text(s.FrameID(slice.stack)))
		})
	})
	if err != nil {
		return 0, err
	}
	for class, size := range slices.Backward(sizes[:]) {
		budget -= size
		if budget < 0 {
			return 2 << class, nil
		}
	}
	return 1, nil
}

// atLeast returns a worker's slices of some length in the order of their starts, callers first.
func (s *slicer) atLeast(worker int, length int64) (kept []slice, err error) {
	err = s.each(worker, func(slice slice) {
		if slice.to-slice.from >= length {
			kept = append(kept, slice)
		}
	})
	slices.SortFunc(kept, func(a, b slice) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.stack, b.stack))
	})
	return kept, err
}
