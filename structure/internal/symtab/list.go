package symtab

import (
	"iter"

	"github.com/hpcimb/hpcimb/structure/internal/names"
)

// All yields the extents in order of address.
func (t *Table) All() iter.Seq[*Extent] {
	return func(yield func(*Extent) bool) {
		for i := range t.extents {
			if !yield(&t.extents[i]) {
				return
			}
		}
	}
}

// Owner returns the function that e is a piece of, or e itself.
func (t *Table) Owner(e *Extent) *Extent { return t.owner(newMember(e, &e.symbols[0])).extent }

// Exported returns the function that the binary exports as symbol, or nil.
func (t *Table) Exported(symbol string) *Extent {
	for _, m := range t.byName[names.Split(symbol).Function] {
		if m.symbol.Name == symbol && m.symbol.Exported {
			return m.extent
		}
	}
	return nil
}
