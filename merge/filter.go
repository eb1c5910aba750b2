package merge

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// filtered is a tree without its negligible contexts, numbered in preorder with
// siblings in the order of their frames.
type filtered struct {
	tree    *cct.Tree
	totals  []int64 // the inclusive wall time of each context
	dropped int
}

// filter also renumbers the part's values. A dropped context's id becomes that of
// its nearest ancestor that remains.
func (p *Part) filter(threshold float64) filtered {
	p.grow()
	f := filtered{tree: cct.NewTree(), totals: []int64{p.sum(0)[cct.Wall]}}
	children := map[cct.ContextID][]cct.ContextID{}
	for id := cct.ContextID(1); int(id) < p.tree.Len(); id++ {
		// Inclusive sums shrink down the tree, so what remains is connected.
		switch costly, matters := p.weigh(id, threshold); {
		case matters:
			children[p.tree.Parent(id)] = append(children[p.tree.Parent(id)], id)
		case costly:
			f.dropped++
		}
	}
	table := make([]cct.ContextID, p.tree.Len())
	var visit func(parent cct.ContextID, depth int)
	visit = func(parent cct.ContextID, depth int) {
		if depth == cct.MaxDepth { // inlined calls and loops can take a legal stack beyond it
			return
		}
		slices.SortFunc(children[parent], func(a, b cct.ContextID) int { return p.tree.Frame(a).Compare(p.tree.Frame(b)) })
		for _, id := range children[parent] {
			table[id], f.totals = f.tree.Child(table[parent], p.tree.Frame(id)), append(f.totals, p.sum(id)[cct.Wall])
			visit(id, depth+1)
		}
	}
	visit(0, 0)
	for id := 1; id < len(table); id++ {
		if table[id] == 0 {
			table[id] = table[p.tree.Parent(cct.ContextID(id))]
		}
	}
	p.renumber(table)
	return f
}

func (p *Part) weigh(id cct.ContextID, threshold float64) (costly, matters bool) {
	for m, sum := range p.sum(id) {
		costly = costly || sum > 0
		matters = matters || sum > 0 && float64(sum) >= threshold*float64(p.sum(0)[m])
	}
	return costly, matters || p.kept[id]
}
