package testprofile

import (
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// Extended returns a journal as a later release might write it: each entry has a further field, and follows one of
// an unknown kind.
func Extended(data []byte) (extended []byte) {
	const unknownKind = 99
	journal.Read(data, func(kind uint64, f *codec.Fields) bool {
		extended = journal.Append(extended, unknownKind, "a new entry")
		extended = journal.Append(extended, kind, codec.Raw(f.Rest()), "a new field")
		return true
	})
	return extended
}
