package counters

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

// BenchmarkAnalyse has 4,096 ranks on 32 nodes, each with the 200 readings of 20 s.
func BenchmarkAnalyse(b *testing.B) {
	ranks := make([]*testprofile.Rank, 4096)
	for number := range ranks {
		ranks[number] = testprofile.NewRank(number)
		ranks[number].Host = fmt.Sprint("n", number/128)
		thread, all := ranks[number].Process(0).Do(20_000, "main"), values{}
		for tick := 0; tick <= 20_000; tick += 100 {
			for s := range int(placeSource) {
				all[s] += (number + tick*s) % 997
			}
			thread.Reading(tick, all).Ran(100, 99, number%128, number%128/64, 0)
		}
	}
	data := testprofile.Merge(b, merge.Options{}, ranks...)
	for b.Loop() {
		_, err := Analyse(b.Context(), data, Options{Columns: 400})
		require.NoError(b, err)
	}
}
