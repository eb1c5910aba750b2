package diff

// Two trees of scopes are matched from the root down. Functions go by name. Loops, OpenMP
// bodies and unnamed code have none that lasts, so siblings are aligned in the order
// of their lines. Functions that are left over are looked for through frames that only
// one run has, since inlining, tail calls and new wrappers add and remove callers.

import (
	"cmp"
	"slices"
)

const (
	// reach is how many frames that only one run has are looked through.
	reach = 6
	// mostAligned bounds the quadratic alignment to the heaviest siblings.
	mostAligned = 200
)

type matcher struct{ b, a *side }

// match sets the partners of the nodes of both sides.
func match(b, a *side) { matcher{b, a}.pair(0, 0) }

func (m matcher) pair(x, y int) {
	m.b.nodes[x].partner, m.a.nodes[y].partner = y, x
	if len(m.b.nodes[x].children) == 0 || len(m.a.nodes[y].children) == 0 {
		return
	}
	theirs := m.a.byKey(m.a.nodes[y].children)
	for key, ours := range m.b.byKey(m.b.nodes[x].children) {
		m.align(ours, theirs[key])
	}
	m.pairStrays(x, y)
}

// byKey groups those of some nodes that have no partner.
func (s *side) byKey(ids []int) map[string][]int {
	groups := map[string][]int{}
	for _, id := range ids {
		if n := &s.nodes[id]; n.partner == none {
			groups[n.key] = append(groups[n.key], id)
		}
	}
	return groups
}

// align pairs siblings with one key so that their order is kept and their likeness is greatest.
func (m matcher) align(xs, ys []int) {
	if len(ys) == 0 {
		return
	}
	xs, ys = m.b.inOrder(xs), m.a.inOrder(ys)
	width := len(ys) + 1
	best := make([]float64, (len(xs)+1)*width) // for xs[i:] and ys[j:]
	for i := len(xs) - 1; i >= 0; i-- {
		for j := len(ys) - 1; j >= 0; j-- {
			best[i*width+j] = max(best[(i+1)*width+j], best[i*width+j+1],
				best[(i+1)*width+j+1]+m.likeness(xs[i], ys[j]))
		}
	}
	for i, j := 0, 0; i < len(xs) && j < len(ys); {
		switch best[i*width+j] {
		case best[(i+1)*width+j]:
			i++
		case best[i*width+j+1]:
			j++
		default:
			m.pair(xs[i], ys[j])
			i, j = i+1, j+1
		}
	}
}

func (s *side) inOrder(ids []int) []int {
	if len(ids) > mostAligned {
		slices.SortStableFunc(ids, func(x, y int) int { return cmp.Compare(s.nodes[y].work, s.nodes[x].work) })
		ids = ids[:mostAligned]
	}
	slices.SortFunc(ids, func(x, y int) int {
		f, g := &s.nodes[x].frame, &s.nodes[y].frame
		// Of two numbers in like names, the shorter is the smaller.
		return cmp.Or(cmp.Compare(f.Source.Line, g.Source.Line), cmp.Compare(len(f.Name), len(g.Name)), f.Compare(*g))
	})
	return ids
}

// likeness weighs the evidence that two siblings are the same code. It is 0 for
// nameless ones that call different functions and have nothing else in common.
func (m matcher) likeness(x, y int) float64 {
	p, q := &m.b.nodes[x], &m.a.nodes[y]
	var score float64
	if p.frame.Name == q.frame.Name && p.frame.Symbol == q.frame.Symbol {
		score++
	}
	if isNamed(p.key) {
		return 1 + score
	}
	if p.frame.Source.Line != 0 && m.b.offset(x) == m.a.offset(y) {
		score++
	}
	ours, theirs := m.b.callees(x, nil), m.a.callees(y, nil)
	var shared float64
	for _, key := range ours {
		if slices.Contains(theirs, key) {
			shared++
		}
	}
	if score == 0 && shared == 0 && len(ours) > 0 && len(theirs) > 0 {
		return 0
	}
	// Shares of the caller's work, since the runs may differ in size.
	u, v := m.b.share(x), m.a.share(y)
	return 0.1 + score + 3*shared/float64(max(len(ours), len(theirs), 1)) + 3*min(u, v)
}

// offset is the line of a node, counted from the start of its function.
func (s *side) offset(id int) int {
	return s.nodes[id].frame.Source.Line - s.nodes[s.function(id)].frame.Source.Line
}

func (s *side) share(id int) float64 {
	return s.nodes[id].work / max(s.nodes[s.nodes[id].parent].work, 1e-9)
}

// callees appends the keys of the first few functions below a node.
func (s *side) callees(id int, keys []string) []string {
	const enough = 16
	for _, child := range s.nodes[id].children {
		switch key := s.nodes[child].key; {
		case len(keys) >= enough:
			return keys
		case isNamed(key):
			keys = append(keys, key)
		default:
			keys = s.callees(child, keys)
		}
	}
	return keys
}

// pairStrays pairs the functions below two partners that were not found as their children.
func (m matcher) pairStrays(x, y int) {
	ours := m.b.strays(x)
	if len(ours) == 0 {
		return
	}
	theirs := m.a.byKey(m.a.strays(y))
	for _, id := range ours {
		candidates := theirs[m.b.nodes[id].key]
		i := slices.IndexFunc(candidates, func(other int) bool { return m.a.nodes[other].partner == none })
		if i >= 0 && m.b.nodes[id].partner == none {
			m.pair(id, candidates[i])
		}
	}
}

// strays lists the functions without a partner that are reached from a node through
// nothing but others without one, and loops. The heaviest come first.
func (s *side) strays(id int) (found []int) {
	var visit func(id, depth int)
	visit = func(id, depth int) {
		for _, child := range s.nodes[id].children {
			n := &s.nodes[child]
			if isNamed(n.key) && n.partner == none {
				found = append(found, child)
			}
			if depth < reach && (n.partner == none || !isNamed(n.key)) {
				visit(child, depth+1)
			}
		}
	}
	visit(id, 0)
	slices.SortStableFunc(found, func(x, y int) int { return cmp.Compare(s.nodes[y].work, s.nodes[x].work) })
	return found
}

// counterparts returns where a node's code is in the other run. Without a partner, that
// is its function's partner, or else the functions of that name wherever they are.
func (s *side) counterparts(id int, other *side) (found []int) {
	for s.nodes[id].partner == none && !isNamed(s.nodes[id].key) {
		id = s.nodes[id].parent
	}
	if partner := s.nodes[id].partner; partner != none {
		return []int{partner}
	}
	return other.named(s.nodes[id].key)
}

// named returns the outermost nodes with a key.
func (s *side) named(key string) (found []int) {
	inside := make([]bool, len(s.nodes))
	for id := range s.nodes {
		n := &s.nodes[id]
		inside[id] = inside[n.parent]
		if n.key == key && !inside[id] {
			found, inside[id] = append(found, id), true
		}
	}
	return found
}

// workOf returns the time that all workers together spend in functions with a key.
func (s *side) workOf(key string) (seconds float64) {
	for _, id := range s.named(key) {
		seconds += s.nodes[id].work
	}
	return seconds * float64(s.Report.Workers)
}
