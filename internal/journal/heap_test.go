package journal

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

func FuzzHeaps(f *testing.F) {
	var seed cct.Journals
	heap := cct.Heap{Process: 2, Program: "app", Ending: cct.Replaced, Period: 512, PeakTime: 99,
		Uses: []cct.HeapUse{{Context: 4,
			Sums: [...]cct.Estimate{{Bytes: 9, Error: 1}, {Bytes: 5}, {Bytes: 3, Error: 2}}}}}
	AddHeap(&seed, heap)
	heaps, err := Heaps(&seed)
	require.NoError(f, err)
	require.Equal(f, []cct.Heap{heap}, heaps)
	f.Add(seed.List[0].Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		heaps, err := Heaps(&cct.Journals{Sites: seed.Sites,
			List: []cct.Journal{{Stream: cct.MemoryStream, Process: 2, Data: data}}})
		if err != nil {
			return
		}
		var journals cct.Journals
		AddHeap(&journals, heaps[0])
		again, err := Heaps(&journals)
		require.NoError(t, err)
		require.Equal(t, heaps, again)
	})
}
