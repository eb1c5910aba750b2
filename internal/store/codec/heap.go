package codec

import (
	"math"

	"github.com/hpcimb/hpcimb/cct"
)

// firstHeapSite keeps the numbers of a heap's sites clear of those that the agent gives.
const firstHeapSite = 1 << 32

// AddHeap adds a merged heap to the journals of a rank, as a journal and a site without a path for each use.
func AddHeap(journals *cct.Journals, h cct.Heap) {
	data := Append(nil, h.Program, int(h.Ending), h.Period, int64(h.PeakTime))
	for i, use := range h.Uses {
		journals.Sites = append(journals.Sites,
			cct.Site{Process: h.Process, Number: firstHeapSite + uint64(i), Context: use.Context})
		for _, sum := range use.Sums {
			data = Append(data, sum.Bytes, sum.Error)
		}
	}
	journals.List = append(journals.List, cct.Journal{Stream: cct.MemoryStream, Process: h.Process, Data: data})
}

// Heaps returns the heaps in the journals of a rank.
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
		f := NewFields(j.Data)
		amount := func() int64 { return int64(f.Below(math.MaxInt64)) }
		h := cct.Heap{Process: j.Process, Program: f.Text(), Ending: cct.Ending(f.Below(uint64(cct.NumEndings))),
			Period: amount(), PeakTime: cct.Time(f.Number())}
		for _, context := range contexts[j.Process] {
			use := cct.HeapUse{Context: context}
			for i := range use.Sums {
				use.Sums[i] = cct.Estimate{Bytes: amount(), Error: amount()}
			}
			h.Uses = append(h.Uses, use)
			if f.Bad() {
				break
			}
		}
		if f.Bad() || f.More() {
			return nil, ErrMalformed
		}
		heaps = append(heaps, h)
	}
	return heaps, nil
}
