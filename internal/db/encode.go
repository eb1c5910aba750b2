package db

import (
	"errors"
	"math"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/wire"
	"github.com/hpcimb/hpcimb/metrics"
)

var errMalformed = errors.New("a section is malformed")

// appendTree writes each string once, where it is first used.
func appendTree(to []byte, tree *cct.Tree) []byte {
	known := map[string]int{}
	text := func(s string) {
		id, ok := known[s]
		if ok {
			to = wire.Append(to, id+1)
			return
		}
		known[s], to = len(known), wire.Append(to, 0, s)
	}
	for id := cct.ContextID(1); int(id) < tree.Len(); id++ {
		f := tree.Frame(id)
		to = wire.Append(to, int(id-tree.Parent(id)), int(f.Kind), f.Source.Line, f.Call.Line)
		for _, s := range []string{f.Name, f.Symbol, f.Module, f.Source.File, f.Call.File} {
			text(s)
		}
	}
	return to
}

func readTree(data []byte) (*cct.Tree, error) {
	tree, f := cct.NewTree(), wire.NewFields(data)
	var known []string
	text := func() string {
		if id := f.Below(uint64(len(known)) + 1); id > 0 {
			return known[id-1]
		}
		known = append(known, f.Text())
		return known[len(known)-1]
	}
	for f.More() {
		next := tree.Len()
		back := int(f.Below(uint64(next) + 1))
		frame := cct.Frame{Kind: cct.Kind(f.Below(math.MaxUint8))}
		frame.Source.Line, frame.Call.Line = int(f.Number()), int(f.Number())
		frame.Name, frame.Symbol, frame.Module, frame.Source.File, frame.Call.File = text(), text(), text(), text(), text()
		if f.Bad() || back == 0 || int(tree.Child(cct.ContextID(next-back), frame)) != next {
			return nil, errMalformed
		}
	}
	return tree, tree.Validate()
}

func appendSummary(to []byte, s *metrics.Summary) []byte {
	for _, table := range [][]metrics.Moments{s.Inclusive, s.Exclusive} {
		for _, m := range table {
			if to = wire.Append(to, m.Count); m.Count > 0 {
				to = wire.Append(to, m.Sum, m.Squares[0], m.Squares[1], m.Least, m.Max, m.Heaviest)
			}
		}
	}
	return to
}

func readSummary(data []byte, run *cct.Run, contexts int) (*metrics.Summary, error) {
	if contexts*len(run.Metrics) > len(data) {
		return nil, errMalformed
	}
	s, f := metrics.NewSummary(contexts, len(run.Metrics)), wire.NewFields(data)
	number := func() int64 { return int64(f.Below(math.MaxInt64)) }
	for _, table := range [][]metrics.Moments{s.Inclusive, s.Exclusive} {
		for i := range table {
			if m := &table[i]; f.More() {
				if m.Count = number(); m.Count > 0 {
					m.Sum, m.Squares, m.Least, m.Max = number(), [2]uint64{f.Number(), f.Number()}, number(), number()
					m.Heaviest = int64(f.Below(uint64(len(run.Workers))))
				}
			} else {
				return nil, errMalformed
			}
		}
	}
	if f.Bad() || f.More() {
		return nil, errMalformed
	}
	return s, nil
}
