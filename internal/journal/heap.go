package journal

import (
	"math"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// The entries of a merged heap, which has one journal for each process image. Kinds 1 to 3 of the stream are the
// agent's, which package measurement adds up.
const (
	// program (string); its [cct.Ending]; the longest period in bytes; the time of the peak, in ns since 1970
	entryHeap = iota + 4
	// bytes and their standard error, for allocated, live at the peak, and live at the end
	entryHeapUse
)

// firstHeapSite is the site of a heap's first use, and the others follow. It is clear of the agent's numbers.
const firstHeapSite = 1 << 32

// AddHeap adds a merged heap to the journals of a rank, as a journal and a site without a path for each use.
func AddHeap(journals *cct.Journals, h cct.Heap) {
	data := Append(nil, entryHeap, h.Program, int(h.Ending), h.Period, int64(h.PeakTime))
	for i, use := range h.Uses {
		journals.Sites = append(journals.Sites,
			cct.Site{Process: h.Process, Number: firstHeapSite + uint64(i), Context: use.Context})
		var sums codec.Raw
		for _, sum := range use.Sums {
			sums = codec.Append(sums, sum.Bytes, sum.Error)
		}
		data = Append(data, entryHeapUse, sums)
	}
	journals.List = append(journals.List, cct.Journal{Stream: cct.MemoryStream, Process: h.Process, Data: data})
}

// Heaps returns the heaps in the journals of a rank. A part of a heap would pass for a small one, so damage is an
// error.
func Heaps(journals *cct.Journals) ([]cct.Heap, error) {
	contexts := map[int][]cct.ContextID{}
	for _, s := range journals.Sites {
		if s.Number == firstHeapSite+uint64(len(contexts[s.Process])) {
			contexts[s.Process] = append(contexts[s.Process], s.Context)
		}
	}
	var heaps []cct.Heap
	for _, j := range journals.List {
		if j.Stream != cct.MemoryStream {
			continue
		}
		h, whole := readHeap(j, contexts[j.Process])
		if !whole {
			return nil, codec.ErrMalformed
		}
		heaps = append(heaps, h)
	}
	return heaps, nil
}

func readHeap(j cct.Journal, contexts []cct.ContextID) (h cct.Heap, whole bool) {
	h.Process = j.Process
	described := false
	whole = Read(j.Data, func(kind uint64, f *codec.Fields) bool {
		amount := func() int64 { return int64(f.Below(math.MaxInt64)) }
		switch kind {
		case entryHeap:
			h.Program, h.Ending = f.Text(), cct.Ending(f.Below(uint64(cct.NumEndings)))
			h.Period, h.PeakTime = amount(), cct.Time(f.Number())
			described = true
		case entryHeapUse:
			if len(h.Uses) == len(contexts) {
				return false
			}
			use := cct.HeapUse{Context: contexts[len(h.Uses)]}
			for i := range use.Sums {
				use.Sums[i] = cct.Estimate{Bytes: amount(), Error: amount()}
			}
			h.Uses = append(h.Uses, use)
		}
		return true
	})
	return h, whole && described && len(h.Uses) == len(contexts)
}
