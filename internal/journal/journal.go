// Package journal reads and writes journals: the exact records that threads make beside their samples. Each stream
// has its analysis in a package below this one, which gives the fields of its entries.
//
// [Each] walks a run one rank at a time, so that thousands of ranks need no more memory than one, and [Read] walks
// the entries of one journal.
package journal

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// Rank is what one rank recorded.
type Rank struct {
	Number int
	Host   string
	// Its workers are those of the run from First up to End.
	First, End int
	// Journals belong to the caller. They are empty, not nil, if the rank has none.
	Journals *cct.Journals
}

// Has reports whether some rank may have journals of a stream.
func Has(data metrics.Data, stream cct.Stream) bool {
	_, ok := data.(metrics.Journalled)
	return ok && slices.Contains(data.Run().Streams, stream)
}

// Each visits, in order, the ranks of some workers, until there is an error. The workers are
// sorted indices, or nil for all. Without the stream it visits none.
func Each(data metrics.Data, stream cct.Stream, workers []int, visit func(Rank) error) error {
	if !Has(data, stream) {
		return nil
	}
	all := data.Run().Workers
	for first, end := 0, 0; first < len(all); first = end {
		for end < len(all) && all[end].Rank == all[first].Rank {
			end++
		}
		if at, _ := slices.BinarySearch(workers, first); workers != nil && (at == len(workers) || workers[at] >= end) {
			continue
		}
		journals, err := data.(metrics.Journalled).Journals(all[first].Rank)
		if err == nil {
			err = visit(Rank{all[first].Rank, all[first].Host, first, end, cmp.Or(journals, &cct.Journals{})})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
