package merge

import (
	"slices"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
)

// part is the merge of some of the ranks.
type part struct {
	tree       *cct.Tree
	width      int
	sums       []int64 // inclusive over all workers: width for each context
	kept       []bool  // it takes keptShare of some worker's time
	ranks      []*rank
	numberings []*numbering
}

// numbering says what has become of the context ids of one job's tree, which
// its ranks' values were set aside with. A nil table changes nothing.
type numbering struct {
	table []cct.ContextID
}

func newPart() *part { return &part{tree: cct.NewTree(), numberings: []*numbering{{}}} }

func (p *part) grow() {
	missing := p.tree.Len() - len(p.kept)
	p.kept = append(p.kept, make([]bool, missing)...)
	p.sums = append(p.sums, make([]int64, len(p.kept)*p.width-len(p.sums))...)
}

func (p *part) sum(id cct.ContextID) []int64 { return p.sums[int(id)*p.width:][:p.width] }

func (p *part) count(id cct.ContextID, values []int64, keep bool) {
	sum := p.sum(id)
	for m, value := range values {
		sum[m] += value
	}
	p.kept[id] = p.kept[id] || keep
}

func (p *part) renumber(table []cct.ContextID) {
	for _, n := range p.numberings {
		if n.table == nil {
			n.table = slices.Clone(table)
			continue
		}
		for i, id := range n.table {
			n.table[i] = table[id]
		}
	}
}

// reduce merges the parts in pairs, in parallel, into one of them.
func reduce(parts []*part) *part {
	if len(parts) == 1 {
		return parts[0]
	}
	var left *part
	var done sync.WaitGroup
	done.Go(func() { left = reduce(parts[:len(parts)/2]) })
	right := reduce(parts[len(parts)/2:])
	done.Wait()
	if len(left.ranks) == 0 {
		return right
	}
	left.absorb(right)
	return left
}

func (p *part) absorb(o *part) {
	table := make([]cct.ContextID, o.tree.Len())
	for id := cct.ContextID(1); int(id) < len(table); id++ {
		table[id] = p.tree.Child(table[o.tree.Parent(id)], o.tree.Frame(id))
	}
	p.grow()
	for id, keep := range o.kept {
		if o.width == p.width { // else newResult refuses them
			p.count(table[id], o.sum(cct.ContextID(id)), keep)
		}
	}
	o.renumber(table)
	p.ranks, p.numberings = append(p.ranks, o.ranks...), append(p.numberings, o.numberings...)
}

// filter returns the tree without its negligible contexts, numbered in preorder
// with siblings in the order of their frames, and the number dropped. A dropped
// context's id becomes that of its nearest ancestor that remains.
func (p *part) filter(threshold float64) (*cct.Tree, int) {
	p.grow()
	tree, children, dropped := cct.NewTree(), p.tree.Children(), 0
	table := make([]cct.ContextID, p.tree.Len())
	pending := []cct.ContextID{0}
	for len(pending) > 0 {
		id := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if id != 0 {
			table[id] = table[p.tree.Parent(id)]
			// Inclusive sums shrink down the tree, so what remains is connected.
			switch costly, matters := p.weigh(id, threshold); {
			case matters:
				table[id] = tree.Child(table[id], p.tree.Frame(id))
			case costly:
				dropped++
			}
		}
		slices.SortFunc(children[id], func(a, b cct.ContextID) int { return p.tree.Frame(b).Compare(p.tree.Frame(a)) })
		pending = append(pending, children[id]...)
	}
	p.renumber(table)
	return tree, dropped
}

func (p *part) weigh(id cct.ContextID, threshold float64) (costly, matters bool) {
	for m, sum := range p.sum(id) {
		costly = costly || sum > 0
		matters = matters || sum > 0 && float64(sum) >= threshold*float64(p.sum(0)[m])
	}
	return costly, matters || p.kept[id]
}
