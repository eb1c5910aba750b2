package debuginfo

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/hpcimb/hpcimb/cct"
)

// maxDepth bounds the nesting of entries. Each inlined call takes a level or
// two, and recursive templates are inlined a few hundred deep.
const maxDepth = 2048

// outline is what one pass over a unit finds.
type outline struct {
	functions []function
	code      spans    // to functions
	members   []member // in order of offset
}

// member ties an entry whose name needs qualifying to the one that does so.
type member struct{ offset, parent uint64 }

// function is a subprogram with code.
type function struct {
	offset uint64
	body   lazy[*body]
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

// readOutline visits every entry, since functions hide inside others: lambdas,
// OpenMP bodies and Fortran's contained procedures.
func (u *unit) readOutline() *outline {
	var (
		o       outline
		all     []span
		offsets []uint64
		e       entry
		parents []uint64
		parent  uint64
	)
	c := u.entries
	for c.more() {
		offset := uint64(c.at)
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
			o.members = append(o.members, member{offset, parent})
		}
		if a.children {
			parents = append(parents, parent)
			if len(parents) > maxDepth {
				c.fail()
			}
			if named {
				parent = offset
			}
		}
	}
	if c.bad {
		u.damaged("an entry")
	}
	o.code, o.functions = flatten(all, lastWins), make([]function, len(offsets))
	for i, offset := range offsets {
		o.functions[i].offset = offset
	}
	return &o
}

// parentOf returns the offset of the entry that qualifies another's name, or 0.
func (u *unit) parentOf(offset uint64) uint64 {
	members := u.outline.get(u.readOutline).members
	i, ok := slices.BinarySearchFunc(members, offset, func(m member, offset uint64) int {
		return cmp.Compare(m.offset, offset)
	})
	if !ok {
		return 0
	}
	return members[i].parent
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
	c := u.cursor(u.entries.data, offset)
	for first := true; first || len(parents) > 0 && c.more(); first = false {
		offset, inner := uint64(c.at), parent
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
	o := u.outline.get(u.readOutline)
	index, ok := o.code.find(pc)
	if !ok {
		return nil
	}
	f := &o.functions[index]
	b := f.body.get(func() *body { return u.readBody(f.offset) })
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
	d := home.declarations.get(offset, func() declaration { return home.declare(offset) })
	s.Name, s.Symbol, s.Source = d.name, d.symbol, d.source
	if s.Name == "" {
		s.Name = Unnamed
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
