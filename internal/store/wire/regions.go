package wire

import (
	"math"

	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// FirstRegionMarker is the least marker that stands for a named region.
const FirstRegionMarker = 1024

// The kinds of entry in a journal of regions.
const (
	regionPath = iota + 1
	regionTotals
	regionFaults
)

// The faults that a journal of regions counts.
const (
	StrayCalls     = iota // to stop, yield or resume a region that was in no state for it
	DroppedRegions        // beyond the most that can run, or be yielded, at once
	UnnamedRegions        // beyond the most names
	OpenRegions           // still running at the end
	regionFaultKinds
)

// Regions is what one thread's journal of regions comes to.
type Regions struct {
	Paths  []RegionPath // parents first
	Faults [regionFaultKinds]int64
}

// RegionPath is a region within the regions around it, with its latest totals.
type RegionPath struct {
	Parent             int // an index, or -1
	Name               string
	Count, Nanoseconds int64
}

// ReadRegions decodes a journal. If that is damaged it returns what came before, and false.
func ReadRegions(data []byte) (r Regions, whole bool) {
	f, index := codec.NewFields(data), map[uint64]int{0: -1}
	for f.More() {
		switch f.Number() {
		case regionPath:
			number := f.Number()
			parent, known := index[f.Number()]
			name := f.Text()
			if _, again := index[number]; again || !known || f.Bad() {
				return r, false
			}
			index[number], r.Paths = len(r.Paths), append(r.Paths, RegionPath{Parent: parent, Name: name})
		case regionTotals:
			i, known := index[f.Number()]
			count, time := f.Below(math.MaxInt64), f.Below(math.MaxInt64)
			if !known || i < 0 || f.Bad() {
				return r, false
			}
			r.Paths[i].Count, r.Paths[i].Nanoseconds = int64(count), int64(time)
		case regionFaults:
			faults := r.Faults
			for i := range faults {
				faults[i] = int64(f.Below(math.MaxInt64))
			}
			if f.Bad() {
				return r, false
			}
			r.Faults = faults
		default:
			return r, false
		}
	}
	return r, true
}

// Journal encodes r, with each path's totals once.
func (r Regions) Journal() (data []byte) {
	for i, p := range r.Paths {
		data = codec.Append(data, regionPath, i+1, p.Parent+1, p.Name, regionTotals, i+1, p.Count, p.Nanoseconds)
	}
	data = codec.Append(data, regionFaults)
	for _, count := range r.Faults {
		data = codec.Append(data, count)
	}
	return data
}
