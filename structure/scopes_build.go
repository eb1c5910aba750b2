package structure

import (
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/debuginfo"
	"github.com/hpcimb/hpcimb/structure/internal/loops"
	"github.com/hpcimb/hpcimb/structure/internal/names"
)

// maxInlining is how deep inlined calls nest before the rest count as their
// caller. Expression templates and Rust's iterators reach about fifty.
const maxInlining = 256

// buildFuncInfo reads the funcInfo of f. That of a piece is its function's.
func (b *binaryFile) buildFuncInfo(f *function) funcInfo {
	f = b.ownerOf(f)
	if body, ok := parseOutlined(f.frame); ok {
		return b.regionInfo(f, body)
	}
	return funcInfo{Source: b.declaration(f)}
}

// ownerOf returns the function that f is a piece of, or f itself.
func (b *binaryFile) ownerOf(f *function) *function {
	if extent := b.symbols.Find(f.Start); extent != nil && extent.Range == f.Range {
		return b.functionAt(b.symbols.Owner(extent).Start)
	}
	return f
}

// declaration returns where f is declared, if debug data tells.
func (b *binaryFile) declaration(f *function) cct.Position {
	scope := b.placeAt(f.Start).Scope
	if scope == nil {
		return cct.Position{}
	}
	for scope.Parent != nil {
		scope = scope.Parent
	}
	return scope.Source
}

func (b *binaryFile) placeAt(address uint64) debuginfo.Place {
	if f, ok := b.goTable.Find(address); ok {
		return b.goPlace(f, address)
	}
	if info := b.debug(); info != nil {
		return info.At(address)
	}
	return debuginfo.Place{}
}

// scopeBuilder composes the frames of a function's instructions. An instruction keeps
// the inlined calls that debug data gives it, and within each of those scopes
// gets the loops that hold it there.
type scopeBuilder struct {
	scopeTable
	source   loops.Source
	inlined  []cct.Frame // for each of source.Scopes
	depths   []int       // likewise
	loops    *loops.Attribution
	scopeIDs map[*debuginfo.Scope]int32
	calls    map[scopeNode]int32 // instances with equal frames are one scope
	children map[scopeChild]int32
}

// scopeChild is the node of a loop, or else of an inlined scope, below another.
type scopeChild struct {
	parent, scope int32
	loop          *loops.Loop
}

// buildScopes reads the scopeTable of f from the code and the debug data.
func (b *binaryFile) buildScopes(f *function) *scopeTable {
	n := &scopeBuilder{inlined: []cct.Frame{{}}, depths: []int{0}, scopeIDs: map[*debuginfo.Scope]int32{},
		calls: map[scopeNode]int32{}, children: map[scopeChild]int32{}}
	n.source.Scopes = []loops.Scope{{}}
	h, graph := b.funcInfoOf(f), b.machine.graph(f)
	if _, outlined := parseOutlined(f.frame); outlined {
		n.source.Directive = h.Source
	}
	n.source.Arrays = names.DialectOfFile(h.Source.File) != names.NotFortran
	n.source.Sites = make([]loops.Site, len(graph.Code))
	described := b.goTable != nil || b.debug() != nil
	if described {
		for i, instruction := range graph.Code {
			n.source.Sites[i] = n.site(b.placeAt(instruction.Address))
		}
	}
	n.loops = graph.Attribute(n.source)
	next, previous := f.Start, -1
	for i, instruction := range graph.Code {
		if instruction.Address != next || next >= f.End {
			continue // in another piece
		}
		site := n.source.Sites[i]
		if previous < 0 || n.loops.Cycle(i) != n.loops.Cycle(previous) ||
			site.Scope != n.source.Sites[previous].Scope || site.Position != n.source.Sites[previous].Position {
			n.addRow(next, i, site)
		}
		next, previous = instruction.End(), i
	}
	// Code that could not be decoded has lines and inlined calls, but no loops.
	for end := f.Start + min(f.End-f.Start, loops.MaxCode); described && next < end; next++ {
		n.addRow(next, -1, n.site(b.placeAt(next)))
	}
	if next < f.End {
		n.addRow(next, -1, loops.Site{})
	}
	table := n.scopeTable // without the builder's maps
	return &table
}

func (n *scopeBuilder) site(p debuginfo.Place) loops.Site {
	return loops.Site{Scope: n.scope(p.Scope), Position: p.Position, Column: p.Column}
}

// scope returns the index of a scope in the source, adding it if it is new.
func (n *scopeBuilder) scope(s *debuginfo.Scope) int32 {
	if s == nil || s.Parent == nil {
		return 0
	}
	id, ok := n.scopeIDs[s]
	if ok {
		return id
	}
	parent := n.scope(s.Parent)
	call := scopeNode{Parent: parent, Frame: cct.Frame{Kind: cct.Inlined, Name: s.Name,
		Symbol: s.Symbol, Source: s.Source, Call: s.Call}}
	id, ok = n.calls[call]
	if parent == 0 && isClangBody(s.Name) || n.depths[parent] == maxInlining {
		id = parent
	} else if !ok {
		id = int32(len(n.inlined))
		n.calls[call], n.inlined, n.depths = id, append(n.inlined, call.Frame), append(n.depths, n.depths[parent]+1)
		n.source.Scopes = append(n.source.Scopes, loops.Scope{Parent: parent, Call: s.Call})
	}
	n.scopeIDs[s] = id
	return id
}

// addRow describes the addresses from start on. Instruction is -1 if undecoded.
func (n *scopeBuilder) addRow(start uint64, instruction int, site loops.Site) {
	row := scopeRow{Node: n.node(instruction, site.Scope, site.Position)}
	if site.Line != 0 {
		row.Position = site.Position
	}
	if last := len(n.Rows) - 1; last < 0 || n.Rows[last].Node != row.Node || n.Rows[last].Position != row.Position {
		row.Start = start
		n.Rows = append(n.Rows, row)
	}
}

// node returns the innermost node of an instruction on a line of a scope.
func (n *scopeBuilder) node(instruction int, scope int32, at cct.Position) int32 {
	node := int32(inFunction)
	if scope != 0 {
		call := n.source.Scopes[scope]
		node = n.child(scopeChild{parent: n.node(instruction, call.Parent, call.Call), scope: scope})
	}
	if instruction < 0 {
		return node
	}
	return n.loopNode(node, n.loops.Innermost(instruction, scope, at))
}

// loopNode returns the node of a loop, below that of its scope.
func (n *scopeBuilder) loopNode(scope int32, l *loops.Loop) int32 {
	if l == nil {
		return scope
	}
	return n.child(scopeChild{parent: n.loopNode(scope, l.Parent), loop: l})
}

func (n *scopeBuilder) child(c scopeChild) int32 {
	id, ok := n.children[c]
	if ok {
		return id
	}
	node := scopeNode{Parent: c.parent, Frame: n.inlined[c.scope]}
	if l := c.loop; l != nil {
		node.Frame, node.Address = cct.Frame{Kind: cct.Loop, Symbol: l.Detail, Source: l.Position}, l.Address
		if l.Position.Line != 0 {
			node.Frame.Name = cct.LoopName(l.Position.String())
		}
	}
	id = int32(len(n.Nodes))
	n.children[c], n.Nodes = id, append(n.Nodes, node)
	return id
}
