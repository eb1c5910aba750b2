package export

import (
	"encoding/json"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// stacks is the tree for formats that have only lists of names. It has no source
// lines or call sites. As these formats have no labels either, a state other
// than work is one more frame, such as [waiting:team], which the rules know.
type stacks struct {
	*cct.Tree
	of     []cct.ContextID // for each context of the measurement
	states [cct.NumStates]cct.FrameID
	name   func(string) string
	names  []string // by frame, as far as they were asked for
}

// newStacks tells namesakes apart by their source if asked to. It writes a frame
// as name does, which is given printable text.
func newStacks(tree *cct.Tree, sources bool, name func(string) string) *stacks {
	s := &stacks{Tree: cct.NewTree(), of: make([]cct.ContextID, tree.Len()), name: name}
	for id := cct.ContextID(1); int(id) < tree.Len(); id++ {
		f, parent := tree.Frame(id), s.of[tree.Parent(id)]
		plain := cct.Frame{Kind: cct.Function, Name: f.Name}
		if sources {
			plain.Source = f.Source
		}
		s.of[id] = parent
		if f.Kind != cct.Statement {
			s.of[id] = s.Child(parent, plain)
		}
	}
	for state := cct.Working + 1; state < cct.NumStates; state++ {
		s.states[state] = s.Intern(cct.Frame{Kind: cct.Function, Name: "[" + state.String() + "]"})
	}
	s.names = make([]string, len(s.Frames()))
	return s
}

// at returns the stack for a context of the measurement.
func (s *stacks) at(context cct.ContextID, state cct.State) cct.ContextID {
	if state == cct.Working {
		return s.of[context]
	}
	return s.Extend(s.of[context], s.states[state])
}

// convert rewrites a row in place, to have one key for each stack.
func (s *stacks) convert(row metrics.Row) metrics.Row {
	for i, key := range row.Keys {
		row.Keys[i] = metrics.Key{Context: s.at(key.Context, key.State)}
	}
	row.Sort()
	return row
}

// path lists a stack from below the root inwards, or else the root alone. It reuses the buffer.
func (s *stacks) path(buffer []cct.ContextID, id cct.ContextID) []cct.ContextID {
	buffer = append(buffer[:0], id)
	for id = s.Parent(id); id != 0; id = s.Parent(id) {
		buffer = append(buffer, id)
	}
	slices.Reverse(buffer)
	return buffer
}

// text returns a frame as the format writes it.
func (s *stacks) text(frame cct.FrameID) string {
	if s.names[frame] == "" {
		s.names[frame] = s.name(textfmt.Text(s.Frames()[frame].Name))
	}
	return s.names[frame]
}

// quote makes a JSON string of printable text.
func quote(text string) string {
	encoded, _ := json.Marshal(textfmt.Text(text)) // a string cannot fail
	return string(encoded)
}
