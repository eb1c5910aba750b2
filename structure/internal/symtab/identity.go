package symtab

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/structure/internal/elfimage"
	"github.com/hpcimb/hpcimb/structure/internal/names"
)

// Identity is what a function is called. All its pieces have the same Name and
// Symbol, and no other function of the binary has that Symbol.
type Identity struct {
	Name string
	// Symbol is the raw name. A static or superseded function that shares it
	// with another has "@" and its address added.
	Symbol string
	// Aliases are the sorted raw names of the function and of this piece.
	Aliases []string
	Dialect names.Dialect
}

// Identify names the function that an extent of this table belongs to.
func (t *Table) Identify(e *Extent) Identity {
	owner := t.owner(newMember(e, &e.symbols[0])).extent
	symbol := &owner.symbols[0]
	id := Identity{Dialect: t.dialectOf(symbol)}
	if t.mpi {
		symbol, id.Name = mpiAlias(owner.symbols)
	}
	parts := names.Split(symbol.Name)
	if id.Name == "" {
		id.Name = t.display(newMember(owner, symbol), id.Dialect)
	}
	id.Symbol = parts.Function + parts.Rename
	if (!symbol.Exported || symbol.Superseded) && t.hasNamesake(owner, parts) {
		id.Symbol += fmt.Sprintf("@%#x", owner.Start)
	}
	for _, s := range slices.Concat(owner.symbols, e.symbols) {
		id.Aliases = append(id.Aliases, s.Name)
	}
	slices.Sort(id.Aliases)
	id.Aliases = slices.Compact(id.Aliases)
	return id
}

// owner returns the function that m is a piece of, or m itself. Where only
// pieces are left of a function, the first stands for it.
func (t *Table) owner(m member) member {
	parts := m.parts
	if !parts.Piece {
		return m
	}
	var shared, renamed, pieces []member
	for _, candidate := range t.byName[parts.Function] {
		p, sameUnit := candidate.parts, candidate.symbol.Unit == m.symbol.Unit
		switch {
		case p.Rename != parts.Rename:
			if !p.Piece && parts.Rename == "" && (sameUnit || candidate.symbol.Unit == 0) {
				renamed = append(renamed, candidate)
			}
		case p.Piece:
			if sameUnit {
				pieces = append(pieces, candidate)
			}
		case sameUnit:
			return candidate
		case candidate.symbol.Unit == 0:
			shared = append(shared, candidate)
		}
	}
	switch {
	case len(shared) > 0:
		return shared[0]
	case len(renamed) == 1:
		return renamed[0]
	}
	return pieces[0] // m is among them
}

// hasNamesake reports whether another function than e has the same raw name.
func (t *Table) hasNamesake(e *Extent, parts names.Parts) bool {
	return slices.ContainsFunc(t.byName[parts.Function], func(m member) bool {
		return m.parts.Rename == parts.Rename && t.owner(m).extent != e
	})
}

// dialectOf judges a static function by its source file. A symbol table does
// not give the file of any other, so those are judged by the whole binary.
func (t *Table) dialectOf(s *elfimage.Symbol) names.Dialect {
	if strings.Contains(s.File, ".") && names.DialectOfFile(s.File) == names.NotFortran {
		return names.NotFortran
	}
	return t.dialect
}

// display keeps the underscore of f_ beside a function f: one is then a wrapper
// of the other for another language.
func (t *Table) display(m member, dialect names.Dialect) string {
	if bare, ok := strings.CutSuffix(m.parts.Function, "_"); ok && t.byName[bare] != nil {
		dialect = names.NotFortran
	}
	return t.names.Display(m.symbol.Name, dialect)
}

// mpiAlias returns the C name of the MPI routine that has these aliases, and
// the alias closest to it. For other functions it returns the first and "".
func mpiAlias(aliases []elfimage.Symbol) (*elfimage.Symbol, string) {
	best, routine := &aliases[0], ""
	for i := range aliases {
		name, ok := names.MPI(names.Split(aliases[i].Name).Function)
		if ok && name == aliases[i].Name {
			return &aliases[i], name
		}
		if ok && routine == "" {
			best, routine = &aliases[i], name
		}
	}
	return best, routine
}
