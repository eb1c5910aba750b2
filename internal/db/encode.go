package db

import (
	"errors"
	"math"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/wire"
)

var (
	errMalformed = errors.New("a section is malformed")
	errPlace     = errors.New("a block has an impossible place or size")
)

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
