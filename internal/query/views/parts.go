package views

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// Key names a row. It has only letters, digits and dots, and stays the same for
// one database, whatever the metric.
type Key string

// The keys of the views' roots. Each stands for the whole program, or all that is in focus.
const (
	TopDown    Key = "t" // a row's children are what it calls
	BottomUp   Key = "b" // functions; a row's children share it out among its callers
	ByFunction Key = "f"
	ByFile     Key = "s" // a file's children are its functions
	ByModule   Key = "m" // and so are a module's
)

// View returns the root of the view that a key belongs to.
func (k Key) View() Key { return k[:min(len(k), 1)] }

func (k Key) extend(id cct.ContextID) Key {
	if k != k.View() {
		k += "."
	}
	return k + Key(strconv.Itoa(int(id)))
}

// part is what a row stands for.
type part struct {
	key, parent Key
	frame       cct.Frame
	kind        string
	own         []nodeID // whose costs are its exclusive ones, ascending
	tops        []nodeID // the outermost of those: their subtrees are its inclusive costs
	// callers holds, in the bottom-up view, the function that each of own has been followed up to.
	callers []nodeID
}

func (m *Model) newPart(key Key, f cct.Frame, kind string, own []nodeID) *part {
	p, end := &part{key: key, frame: f, kind: kind, own: own}, nodeID(0)
	for _, n := range own {
		if n >= end {
			p.tops, end = append(p.tops, n), m.nodes[n].end
		}
	}
	return p
}

func (m *Model) nodePart(view Key, n nodeID) *part {
	if n != 0 {
		view = view.extend(m.nodes[n].entries[0])
	}
	return m.newPart(view, *m.frame(n), m.frame(n).Kind.String(), []nodeID{n})
}

// grouping sorts the nodes by their function, file or module.
type grouping struct {
	of     []int32 // for each node; the root and nodes without costs have -1
	groups []group
}

type group struct {
	id    cct.ContextID // its first context, by which keys name it
	frame cct.Frame
	kind  string
	nodes []nodeID
}

func (m *Model) group(by Key) *grouping {
	g, index := &grouping{of: make([]int32, len(m.nodes))}, map[[2]string]int32{}
	for i, node := range m.nodes {
		n := nodeID(i)
		g.of[n] = -1
		if n == 0 || !node.costly {
			continue
		}
		f := *m.frame(m.function(n))
		kind := f.Kind.String()
		switch by {
		case ByFile:
			kind, f = "file", cct.Frame{Name: baseOr(f.Source.File,
				"[no source in "+baseOr(f.Module, "any module")+"]"),
				Symbol: f.Source.File, Source: cct.Position{File: f.Source.File}, Module: f.Module}
		case ByModule:
			kind, f = "module", cct.Frame{Name: baseOr(f.Module, "[no module]"), Symbol: f.Module, Module: f.Module}
		}
		number, known := index[[2]string{f.Name, f.Symbol}]
		if !known {
			number = int32(len(g.groups))
			index[[2]string{f.Name, f.Symbol}] = number
			g.groups = append(g.groups, group{id: node.entries[0], frame: f, kind: kind})
		}
		g.of[n], g.groups[number].nodes = number, append(g.groups[number].nodes, n)
	}
	return g
}

func baseOr(file, otherwise string) string {
	if file == "" {
		return otherwise
	}
	return path.Base(file)
}

// groupPart returns a row directly below the root of any view but the top-down one.
func (m *Model) groupPart(view Key, g *group) *part {
	p := m.newPart(view.extend(g.id), g.frame, g.kind, g.nodes)
	if view == BottomUp {
		p.callers = make([]nodeID, len(p.own))
		for i, n := range p.own {
			p.callers[i] = m.function(n)
		}
	}
	return p
}

func (m *Model) groupingOf(view Key) *grouping {
	if view == BottomUp {
		view = ByFunction
	}
	return m.groupings[view]()
}

// below returns the parts of a row's children.
func (m *Model) below(p *part) (parts []*part) {
	switch view := p.key.View(); {
	case view == TopDown:
		for _, n := range m.children(p.own[0]) {
			parts = append(parts, m.nodePart(view, n))
		}
	case p.key == view:
		groups := m.groupingOf(view).groups
		for i := range groups {
			parts = append(parts, m.groupPart(view, &groups[i]))
		}
	case m.hasChildren(p):
		parts = m.split(p)
	}
	for _, child := range parts {
		child.parent = p.key
	}
	return parts
}

func (m *Model) hasChildren(p *part) bool {
	switch view := p.key.View(); {
	case view == TopDown || p.key == view:
		return len(m.children(p.own[0])) > 0
	case view == BottomUp:
		return slices.ContainsFunc(p.callers, func(n nodeID) bool { return m.nodes[n].parent != 0 })
	}
	return p.kind == "file" || p.kind == "module"
}

// split shares a row out among functions: its next callers, or those that it holds.
func (m *Model) split(p *part) (parts []*part) {
	functions := m.groupingOf(ByFunction)
	own, callers := map[int32][]nodeID{}, map[int32][]nodeID{}
	for i, n := range p.own {
		by := n
		if p.callers != nil {
			by = m.function(m.nodes[p.callers[i]].parent)
			callers[functions.of[by]] = append(callers[functions.of[by]], by)
		}
		if by != 0 {
			own[functions.of[by]] = append(own[functions.of[by]], n)
		}
	}
	for number, nodes := range own {
		g := &functions.groups[number]
		child := m.newPart(p.key.extend(g.id), g.frame, g.kind, nodes)
		child.callers = callers[number]
		parts = append(parts, child)
	}
	slices.SortFunc(parts, func(a, b *part) int { return cmp.Compare(a.own[0], b.own[0]) })
	return parts
}

// resolve returns what a key stands for.
func (m *Model) resolve(key Key) (*part, error) {
	view, unknown := key.View(), fmt.Errorf("there is no row %q in this result", key)
	if !slices.Contains([]Key{TopDown, BottomUp, ByFunction, ByFile, ByModule}, view) {
		return nil, unknown
	}
	if key == view {
		return m.nodePart(view, 0), nil
	}
	var p *part
	for step := range strings.SplitSeq(string(key[1:]), ".") {
		id, err := strconv.ParseUint(step, 10, 32)
		if err != nil || id >= uint64(len(m.of)) || m.of[id] <= 0 || !m.nodes[m.of[id]].costly {
			return nil, unknown
		}
		switch n := m.of[id]; {
		case p == nil && view == TopDown:
			p = m.nodePart(view, n)
		case p == nil:
			g := m.groupingOf(view)
			p = m.groupPart(view, &g.groups[g.of[n]])
		default:
			g := m.groupingOf(ByFunction)
			wanted, parts := p.key.extend(g.groups[g.of[n]].id), m.below(p)
			i := slices.IndexFunc(parts, func(c *part) bool { return c.key == wanted })
			if i < 0 {
				return nil, unknown
			}
			p = parts[i]
		}
	}
	return p, nil
}

// contextsOf lists all contexts whose own costs make up a part's.
func (m *Model) contextsOf(p *part, inclusive bool) (contexts []cct.ContextID) {
	if inclusive {
		for _, n := range p.tops {
			contexts = append(contexts, m.within(n, m.nodes[n].end)...)
		}
		return contexts
	}
	for _, n := range p.own {
		contexts = append(contexts, m.within(n, n+1)...)
	}
	return contexts
}
