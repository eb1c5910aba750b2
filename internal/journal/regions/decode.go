package regions

import (
	"math"

	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// The entries of a journal of regions. Later totals and faults replace earlier ones.
const (
	entryPath   = iota + 1 // its number, from 1; that of the path around it, or 0; the region's name (string)
	entryTotals            // path; instances started; ns in which at least one ran
	entryFaults            // a count of each of the faults below
)

const (
	strayCalls     = iota // to stop, yield or resume a region that was in no state for it
	droppedRegions        // beyond the most that can run, or be yielded, at once
	unnamedRegions        // beyond the most names
	openRegions           // still running at the end
	faultKinds
)

// threadRegions is what one thread's journal comes to.
type threadRegions struct {
	paths  []path // parents first
	faults [faultKinds]int64
}

// path is a region within the regions around it, with its latest totals.
type path struct {
	parent             int // an index, or -1
	name               string
	count, nanoseconds int64
}

// decode returns what comes before any damage.
func decode(data []byte) (r threadRegions, whole bool) {
	index := map[uint64]int{0: -1}
	whole = journal.Read(data, func(kind uint64, f *codec.Fields) bool {
		switch kind {
		case entryPath:
			number := f.Number()
			parent, known := index[f.Number()]
			name := f.Text()
			if _, again := index[number]; again || !known || f.Bad() {
				return false
			}
			index[number], r.paths = len(r.paths), append(r.paths, path{parent: parent, name: name})
		case entryTotals:
			i, known := index[f.Number()]
			count, time := f.Below(math.MaxInt64), f.Below(math.MaxInt64)
			if !known || i < 0 || f.Bad() {
				return false
			}
			r.paths[i].count, r.paths[i].nanoseconds = int64(count), int64(time)
		case entryFaults:
			faults := r.faults
			for i := range faults {
				faults[i] = int64(f.Below(math.MaxInt64))
			}
			if !f.Bad() {
				r.faults = faults
			}
		}
		return true
	})
	return r, whole
}

// encode writes each path's totals once.
func (r threadRegions) encode() (data []byte) {
	for i, p := range r.paths {
		data = journal.Append(data, entryPath, i+1, p.parent+1, p.name)
		data = journal.Append(data, entryTotals, i+1, p.count, p.nanoseconds)
	}
	var faults codec.Raw
	for _, count := range r.faults {
		faults = codec.Append(faults, count)
	}
	return journal.Append(data, entryFaults, faults)
}

// Compact returns a journal of regions without the totals that later ones replace. A damaged one is returned as it
// is, for the analysis to report.
func Compact(data []byte) []byte {
	if r, whole := decode(data); whole {
		return r.encode()
	}
	return data
}
