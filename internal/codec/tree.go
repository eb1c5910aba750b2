package codec

import (
	"encoding/binary"
	"math"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/wire"
)

// AppendFrames encodes a list of frames. Each string is written once, where it is first used.
func AppendFrames(to []byte, frames []cct.Frame) []byte {
	known := map[string]int{}
	for _, f := range frames {
		for _, number := range [...]int{int(f.Kind), f.Source.Line, f.Call.Line} {
			to = binary.AppendUvarint(to, uint64(number))
		}
		for _, s := range [...]string{f.Name, f.Symbol, f.Module, f.Source.File, f.Call.File} {
			if id, ok := known[s]; ok {
				to = binary.AppendUvarint(to, uint64(id)+1)
			} else {
				known[s], to = len(known), wire.Append(to, 0, s)
			}
		}
	}
	return to
}

// Frames decodes a list of frames, without validating them.
func Frames(data []byte) (frames []cct.Frame, err error) {
	f := wire.NewFields(data)
	frames = make([]cct.Frame, 0, len(data)/16)
	var known []string
	text := func() string {
		if id := f.Below(uint64(len(known)) + 1); id > 0 {
			return known[id-1]
		}
		known = append(known, f.Text())
		return known[len(known)-1]
	}
	for f.More() {
		frame := cct.Frame{Kind: cct.Kind(f.Below(math.MaxUint8))}
		frame.Source.Line, frame.Call.Line = int(f.Number()), int(f.Number())
		frame.Name, frame.Symbol, frame.Module, frame.Source.File, frame.Call.File = text(), text(), text(), text(), text()
		frames = append(frames, frame)
	}
	if f.Bad() {
		return nil, ErrMalformed
	}
	return frames, nil
}

// AppendTree encodes a tree: its distinct frames, and then its contexts.
func AppendTree(to []byte, tree *cct.Tree) []byte {
	to = wire.Append(to, AppendFrames(nil, tree.Frames()[1:]))
	for id := cct.ContextID(1); int(id) < tree.Len(); id++ {
		to = binary.AppendUvarint(binary.AppendUvarint(to, uint64(id-tree.Parent(id))), uint64(tree.FrameID(id)-1))
	}
	return to
}

// Tree decodes a tree, without validating it.
func Tree(data []byte) (*cct.Tree, error) {
	tree, f := cct.NewTree(), wire.NewFields(data)
	frames, err := Frames(f.Bytes())
	if err != nil || f.Bad() {
		return nil, ErrMalformed
	}
	ids := make([]cct.FrameID, len(frames))
	for i, frame := range frames {
		ids[i] = tree.Intern(frame)
	}
	for f.More() {
		next := tree.Len()
		back, frame := int(f.Below(uint64(next)+1)), f.Below(uint64(len(ids)))
		if f.Bad() || back == 0 || int(tree.Extend(cct.ContextID(next-back), ids[frame])) != next {
			return nil, ErrMalformed
		}
	}
	return tree, nil
}
