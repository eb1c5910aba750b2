package debuginfo

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/lazy"
)

// maxDepth bounds the nesting of entries. Each inlined call takes a level or
// two, and recursive templates are inlined a few hundred deep.
const maxDepth = 2048

// unitIndex is what one pass over a unit finds.
type unitIndex struct {
	functions []function
	code      spans        // to functions
	parents   []parentLink // in order of offset
}

// parentLink ties an entry whose name needs qualifying to the one that does so.
type parentLink struct{ offset, parent uint64 }

// function is a subprogram with code.
type function struct {
	offset uint64
	body   lazy.Value[*body]
}

// body is a function, as instance 0, and the calls inlined into it.
type body struct {
	instances []instance
	code      spans // to the innermost of the inlined instances
	scopes    []atomic.Pointer[Scope]
}

type instance struct {
	offset uint64
	parent int
}

func qualifies(tag uint16) bool {
	switch tag {
	case tagNamespace, tagClass, tagStruct, tagUnion, tagEnum, tagModule, tagSubprogram:
		return true
	}
	return false
}

// readIndex visits every entry, since functions hide inside others: lambdas,
// OpenMP bodies and Fortran's contained procedures.
func (u *unit) readIndex() *unitIndex {
	var (
		index   unitIndex
		all     []span
		offsets []uint64
		e       entry
		parents []uint64
		parent  uint64
	)
	c := u.entries
	for c.More() {
		offset := uint64(c.Offset)
		a := u.next(&c)
		if a == nil {
			if n := len(parents) - 1; n >= 0 {
				parent, parents = parents[n], parents[:n]
			}
			continue
		}
		if a.tag == tagSubprogram && a.hasCode() {
			u.readEntry(&c, a, &e)
			before := len(all)
			all = u.appendRanges(all, &e, len(offsets))
			if len(all) > before {
				offsets = append(offsets, offset)
			}
		} else {
			u.skipEntry(&c, a)
		}
		named := qualifies(a.tag)
		if named && parent != 0 && !a.has(atLinkageName) {
			index.parents = append(index.parents, parentLink{offset, parent})
		}
		if a.children {
			parents = append(parents, parent)
			if len(parents) > maxDepth {
				c.Fail()
			}
			if named {
				parent = offset
			}
		}
	}
	if c.Bad {
		u.damaged("an entry")
	}
	index.code, index.functions = flatten(all, lastWins), make([]function, len(offsets))
	for i, offset := range offsets {
		index.functions[i].offset = offset
	}
	return &index
}

// parentOf returns the offset of the entry that qualifies another's name, or 0.
func (u *unit) parentOf(offset uint64) uint64 {
	links := u.index.Get(u.readIndex).parents
	i, ok := slices.BinarySearchFunc(links, offset, func(m parentLink, offset uint64) int {
		return cmp.Compare(m.offset, offset)
	})
	if !ok {
		return 0
	}
	return links[i].parent
}

// readBody finds the calls inlined into the function at an offset.
func (u *unit) readBody(offset uint64) *body {
	const foreign = -1 // within a nested function
	b := &body{instances: []instance{{offset: offset}}}
	var (
		all     []span
		e       entry
		parents []int
		parent  int
	)
	c := u.cursor(u.entries.Data, offset)
	for first := true; first || len(parents) > 0 && c.More(); first = false {
		offset, inner := uint64(c.Offset), parent
		a := u.next(&c)
		switch {
		case a == nil:
			if n := len(parents) - 1; n >= 0 {
				parent, parents = parents[n], parents[:n]
			}
			continue
		case a.tag == tagInlined && parent != foreign:
			u.readEntry(&c, a, &e)
			inner = len(b.instances)
			b.instances = append(b.instances, instance{offset, parent})
			all = u.appendRanges(all, &e, inner)
		default:
			u.skipEntry(&c, a)
			if a.tag == tagSubprogram && !first {
				inner = foreign
			}
		}
		if a.children {
			parents, parent = append(parents, parent), inner
			if len(parents) > maxDepth {
				break // as readOutline has reported
			}
		}
	}
	b.code, b.scopes = flatten(all, lastWins), make([]atomic.Pointer[Scope], len(b.instances))
	return b
}

// scopeAt returns the innermost scope of an address, or nil.
func (u *unit) scopeAt(pc uint64) *Scope {
	all := u.index.Get(u.readIndex)
	index, ok := all.code.find(pc)
	if !ok {
		return nil
	}
	f := &all.functions[index]
	b := f.body.Get(func() *body { return u.readBody(f.offset) })
	index, _ = b.code.find(pc)
	return u.scope(b, index)
}

// scope describes an instance when it is first met.
func (u *unit) scope(b *body, index int) *Scope {
	if known := b.scopes[index].Load(); known != nil {
		return known
	}
	in, s := b.instances[index], &Scope{}
	home, offset := u, in.offset
	if index > 0 {
		var e entry
		u.entryAt(offset, &e)
		s.Parent, s.Call = u.scope(b, in.parent), u.position(e[atCallFile], e[atCallLine])
		if origin, at := u.follow(e[atOrigin]); origin != nil {
			home, offset = origin, at
		}
	}
	d := home.declarations.Get(offset, func() declaration { return home.declare(offset) })
	s.Name, s.Symbol, s.Source = d.name, d.symbol, d.source
	if s.Name == "" {
		s.Name = unnamed
	}
	b.scopes[index].CompareAndSwap(nil, s)
	return b.scopes[index].Load()
}

func (u *unit) position(file, line value) cct.Position {
	if file.class == absent {
		return cct.Position{}
	}
	return position(u.lines().path(file.n), uint32(line.n))
}

func position(file string, line uint32) cct.Position {
	if file == "" {
		return cct.Position{}
	}
	return cct.Position{File: file, Line: int(line)}
}
