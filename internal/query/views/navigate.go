package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// Order is what rows are sorted by.
type Order string

// The orders. All but ByName put the largest first.
const (
	ByMean    Order = "mean"
	ByMax     Order = "max"
	BySelf    Order = "self" // the exclusive mean
	BySelfMax Order = "self-max"
	ByWaste   Order = "waste"
	ByName    Order = "name"
)

// Orders lists the names of all orders.
func Orders() []string {
	return []string{string(ByMean), string(ByMax), string(BySelf), string(BySelfMax), string(ByWaste), string(ByName)}
}

// NeedsMax reports whether rows must be measured before they are put in this order.
func (o Order) NeedsMax() bool { return o == ByMax || o == BySelfMax }

// of returns the value of a row that the order goes by; for ByName, the mean.
func (o Order) of(r *Row) Number {
	switch o {
	case ByMax:
		return r.Inclusive.Max
	case BySelf:
		return r.Exclusive.Mean
	case BySelfMax:
		return r.Exclusive.Max
	case ByWaste:
		return Number(r.Waste)
	}
	return r.Inclusive.Mean
}

// Sort puts rows in an order. Absent values come last, and ties go by the mean, then the name.
func Sort(rows []Row, o Order) {
	slices.SortStableFunc(rows, func(a, b Row) int {
		if o == ByName {
			return cmp.Compare(a.Name, b.Name)
		}
		return cmp.Or(cmp.Compare(o.of(&b), o.of(&a)), cmp.Compare(b.Inclusive.Mean, a.Inclusive.Mean),
			cmp.Compare(a.Name, b.Name))
	})
}

// HotPath returns the rows that lead down from a row, each the largest child of
// the one before, for as long as that has half of its parent's value. From a
// root it always takes one step. It follows the waste for ByWaste, the exclusive mean
// for BySelf outside the top-down view, and else the inclusive mean.
func (m *Model) HotPath(key Key, metric string, o Order) (path []Row, err error) {
	if o != ByWaste && (o != BySelf || key.View() == TopDown) {
		o = ByMean
	}
	at, err := m.Row(key, metric)
	for err == nil && at.HasChildren {
		var children []Row
		if children, err = m.Below([]Row{at}, metric); err != nil {
			break
		}
		Sort(children, o)
		if value := o.of(&children[0]); !(value > 0) || value < o.of(&at)/2 && at.Key != key.View() {
			break
		}
		at, path = children[0], append(path, children[0])
	}
	return path, err
}

// Search returns the rows of a view whose names hold a text, in any case, the
// largest first. It looks at all rows of the top-down view, and at the first
// level of the others.
func (m *Model) Search(view Key, text, metric string) ([]Row, error) {
	root, err := m.resolve(view.View())
	if err != nil {
		return nil, err
	}
	text = strings.ToLower(text)
	fits := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	var parts []*part
	if root.key == TopDown {
		fitting := make([]bool, len(m.frames))
		for i, f := range m.frames {
			fitting[i] = fits(f.Name)
		}
		for n, node := range m.nodes {
			if n > 0 && node.costly && fitting[node.frame] {
				parts = append(parts, m.nodePart(TopDown, nodeID(n)))
			}
		}
	} else {
		parts = slices.DeleteFunc(m.below(root), func(p *part) bool { return !fits(p.frame.Name) })
	}
	rows, err := m.rows(parts, metric)
	Sort(rows, ByMean)
	return rows, err
}

// Chain returns the keys that lead from the root of a view, which is the first,
// to the row that holds a context: in all but the top-down view, its function's.
func (m *Model) Chain(view Key, id cct.ContextID) ([]Key, error) {
	root, err := m.resolve(view.View())
	if err != nil {
		return nil, err
	}
	if int(id) >= len(m.of) || m.of[id] == none {
		return nil, fmt.Errorf("there is no context %d in this view", id)
	}
	n, chain := m.holder(id), []Key{root.key}
	if root.key == TopDown || n == 0 {
		for ; n != 0; n = m.nodes[n].parent {
			chain = append(chain, m.nodePart(TopDown, n).key)
		}
		slices.Reverse(chain[1:])
		return chain, nil
	}
	g := m.groupingOf(root.key)
	chain = append(chain, root.key.extend(g.groups[g.of[n]].id))
	if root.key == ByFile || root.key == ByModule {
		g = m.groupingOf(ByFunction)
		chain = append(chain, chain[1].extend(g.groups[g.of[n]].id))
	}
	return chain, nil
}

// Holder returns the key and the name of the top-down row that holds a context,
// or else the root's. It is much quicker than [Model.Chain].
func (m *Model) Holder(id cct.ContextID) (Key, string) {
	p := m.nodePart(TopDown, m.holder(id))
	return p.key, p.frame.Name
}

func (m *Model) holder(id cct.ContextID) nodeID {
	if int(id) >= len(m.of) || m.of[id] == none {
		return 0
	}
	n := m.of[id]
	for n != 0 && !m.nodes[n].costly {
		n = m.nodes[n].parent
	}
	return n
}

// Entries is like [Model.Contexts] for each of many rows that the model gave, in no order.
func (m *Model) Entries(rows []Row) (entries []cct.ContextID) {
	tree := m.data.Tree()
	rowOf := make([]int, tree.Len()) // 1 + the last row that a context enters
	for i, r := range rows {
		var own []cct.ContextID
		for _, n := range r.part.tops {
			for _, id := range m.nodes[n].entries {
				own, rowOf[id] = append(own, id), i+1
			}
		}
		for _, id := range own {
			above := id
			for above != 0 && rowOf[tree.Parent(above)] != i+1 {
				above = tree.Parent(above)
			}
			if above == 0 {
				entries = append(entries, id)
			}
		}
	}
	return entries
}
