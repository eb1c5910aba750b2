package metrics

import "github.com/hpcimb/hpcimb/cct"

// Journalled is data whose ranks may have kept journals. Run().Streams says of what.
type Journalled interface {
	Data
	// Journals returns the journals of a rank, or nil if it has none. They belong to the caller.
	Journals(rank int) (*cct.Journals, error)
}
