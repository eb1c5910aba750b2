// Package symtab finds the function at an address and decides what to call it.
//
// Building a table only sorts and indexes the symbols. Choosing among aliases,
// joining pieces and demangling wait until a function is asked for, since a
// profile meets few of a library's functions.
package symtab

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/hpcimb/hpcimb/structure/internal/ehframe"
	"github.com/hpcimb/hpcimb/structure/internal/elfimage"
	"github.com/hpcimb/hpcimb/structure/internal/names"
)

// Table holds the named code of one binary. It is safe for concurrent use.
type Table struct {
	extents []Extent            // sorted by Start, which is unique
	byName  map[string][]member // by names.Parts.Function, in order of address
	names   *names.Memo
	dialect names.Dialect
	mpi     bool // the binary is, or contains, an MPI library
}

// Extent is a run of code with one or more symbols at its start.
type Extent struct {
	ehframe.Range
	symbols []elfimage.Symbol
	outer   *Extent // the nearest extent that holds Start, if any
}

// member is one symbol of an extent.
type member struct {
	extent *Extent
	symbol *elfimage.Symbol
	parts  names.Parts // of its name
}

func newMember(e *Extent, s *elfimage.Symbol) member { return member{e, s, names.Split(s.Name)} }

// New builds the table of the binary with the given base name. It takes over
// symbols.Functions.
func New(base string, symbols *elfimage.Symbols, unwind ehframe.Table, memo *names.Memo) *Table {
	t := &Table{names: memo, extents: extents(symbols.Functions, unwind)}
	t.byName = make(map[string][]member, len(t.extents))
	for i := range t.extents {
		e := &t.extents[i]
		for j := range e.symbols {
			s := &e.symbols[j]
			m := newMember(e, s)
			t.byName[m.parts.Function] = append(t.byName[m.parts.Function], m)
			t.dialect = max(t.dialect, names.DialectOfSymbol(s.Name))
		}
	}
	for _, name := range symbols.Imports {
		t.dialect = max(t.dialect, names.DialectOfSymbol(name))
	}
	for _, file := range symbols.Files {
		t.dialect = max(t.dialect, names.DialectOfFile(file))
	}
	t.mpi = strings.HasPrefix(base, "libmpi") || strings.HasPrefix(base, "libpmpi") ||
		t.byName["MPI_Init"] != nil || t.byName["PMPI_Init"] != nil
	return t
}

// Find returns the innermost extent that holds an address, or nil.
func (t *Table) Find(address uint64) *Extent {
	i := sort.Search(len(t.extents), func(i int) bool { return t.extents[i].Start > address })
	if i == 0 {
		return nil
	}
	return t.extents[i-1].holding(address)
}

// holding returns e or the nearest extent around it that reaches an address at
// or after e's start.
func (e *Extent) holding(address uint64) *Extent {
	for e != nil && e.End <= address {
		e = e.outer
	}
	return e
}

// extents groups symbols by address. A symbol without a size reaches to the
// next symbol or the end of its unwind range, and without such a range nowhere.
func extents(symbols []elfimage.Symbol, unwind ehframe.Table) []Extent {
	slices.SortFunc(symbols, func(a, b elfimage.Symbol) int {
		if a.Address != b.Address {
			return cmp.Compare(a.Address, b.Address)
		}
		return comparePublic(a, b)
	})
	var all []Extent
	for len(symbols) > 0 {
		start, size, n := symbols[0].Address, uint64(0), 0
		for ; n < len(symbols) && symbols[n].Address == start; n++ {
			size = max(size, symbols[n].Size)
		}
		e := Extent{Range: ehframe.Range{Start: start, End: start + size}, symbols: symbols[:n]}
		symbols = symbols[n:]
		if size == 0 {
			if r, ok := unwind.Find(start); ok {
				e.End = r.End
			}
			if len(symbols) > 0 {
				e.End = min(e.End, symbols[0].Address)
			}
		}
		if e.End > e.Start {
			all = append(all, e)
		}
	}
	for i := 1; i < len(all); i++ {
		all[i].outer = all[i-1].holding(all[i].Start)
	}
	return all
}

// comparePublic orders aliases, the one that people know first.
func comparePublic(a, b elfimage.Symbol) int {
	underscores := func(s string) int { return len(s) - len(strings.TrimLeft(s, "_")) }
	return cmp.Or(
		falseFirst(!a.Exported, !b.Exported),
		falseFirst(names.Split(a.Name).Piece, names.Split(b.Name).Piece),
		cmp.Compare(underscores(a.Name), underscores(b.Name)),
		falseFirst(a.Superseded, b.Superseded),
		cmp.Compare(len(a.Name), len(b.Name)),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Unit, b.Unit),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
