package metrics

import "github.com/hpcimb/hpcimb/cct"

// Inclusive turns exclusive costs into inclusive ones, in time proportional to
// the contexts that one worker touches rather than to the whole tree.
type Inclusive struct {
	tree    *cct.Tree
	width   int
	values  []int64
	seen    []bool
	touched []cct.ContextID // parents before children
}

// NewInclusive returns an empty accumulator of width values for each context.
// The tree may grow while it is in use.
func NewInclusive(tree *cct.Tree, width int) *Inclusive {
	s := &Inclusive{tree: tree, width: width}
	s.grow()
	return s
}

func (s *Inclusive) grow() {
	if missing := s.tree.Len() - len(s.seen); missing > 0 {
		s.seen = append(s.seen, make([]bool, missing)...)
		s.values = append(s.values, make([]int64, missing*s.width)...)
	}
}

// Reset forgets all costs.
func (s *Inclusive) Reset() {
	for _, id := range s.touched {
		s.seen[id] = false
		clear(s.At(id))
	}
	s.touched = s.touched[:0]
	s.grow()
}

// Touch returns the values of a context, for the caller to add exclusive costs to.
func (s *Inclusive) Touch(id cct.ContextID) []int64 {
	s.grow()
	s.touch(id)
	return s.At(id)
}

func (s *Inclusive) touch(id cct.ContextID) {
	if !s.seen[id] {
		s.seen[id] = true
		s.touch(s.tree.Parent(id))
		s.touched = append(s.touched, id)
	}
}

// AddRow adds a row's exclusive costs, whatever their state.
func (s *Inclusive) AddRow(r Row) {
	for i, key := range r.Keys {
		sum := s.Touch(key.Context)
		for m, value := range r.At(i) {
			sum[m] += value
		}
	}
}

// Touched lists the contexts with costs at or below them, parents first. The
// list is valid until Reset.
func (s *Inclusive) Touched() []cct.ContextID { return s.touched }

// Propagate adds each context's values to those of its ancestors. Call it once,
// after the last cost.
func (s *Inclusive) Propagate() {
	for i := len(s.touched) - 1; i > 0; i-- {
		id := s.touched[i]
		sum := s.At(s.tree.Parent(id))
		for m, value := range s.At(id) {
			sum[m] += value
		}
	}
}

// At returns the values of a context that the tree had at the last Reset or
// Touch. They are zero if it is untouched.
func (s *Inclusive) At(id cct.ContextID) []int64 {
	return s.values[int(id)*s.width : (int(id)+1)*s.width]
}
