package regions

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

type journals struct {
	metrics.Data
	ranks [][]cct.Journal
}

func (j journals) Run() *cct.Run {
	return &cct.Run{Streams: []cct.Stream{cct.RegionStream}, Workers: []cct.Worker{{}, {Thread: 1}, {Rank: 1}}}
}

func (j journals) Journals(rank int) (*cct.Journals, error) {
	return &cct.Journals{List: j.ranks[rank]}, nil
}

func thread(number int, step, solve, strays int64) cct.Journal {
	r := threadRegions{paths: []path{{parent: -1, name: "step", count: step, nanoseconds: step * 1e9},
		{name: "solve", count: 1, nanoseconds: solve * 1e9}}}
	r.faults[strayCalls] = strays
	return cct.Journal{Stream: cct.RegionStream, Thread: number, Data: r.encode()}
}

var job = journals{ranks: [][]cct.Journal{{thread(1, 0, 3, 0), thread(0, 8, 1, 0), thread(1, 0, 3, 0),
	thread(-1, 2, 50, 0)}, {thread(0, 10, 2, 4)}}}

func TestStatisticsAreOverTheWorkersThatRanARegion(t *testing.T) {
	r, err := Analyse(job, nil)
	require.NoError(t, err)
	require.Len(t, r.Regions, 2)
	step, solve := r.Regions[0], r.Regions[1]
	assert.Equal(t, []float64{9, 8, 10, 1},
		[]float64{step.MeanSeconds, step.MinSeconds, step.MaxSeconds, step.ExcessSeconds})
	assert.Equal(t, []string{"step", "solve"}, solve.Path)
	assert.Equal(t, []float64{3, 1, 6, 3},
		[]float64{solve.MeanSeconds, solve.MinSeconds, solve.MaxSeconds, solve.ExcessSeconds})
	assert.Equal(t, &Share{Thread: 1, Count: 2, Seconds: 6}, solve.Heaviest)
	assert.Equal(t, []int64{18, 4, 3}, []int64{step.Count, solve.Count, r.HelperCount})
	require.Len(t, r.Warnings, 1)
	assert.Contains(t, r.Warnings[0].Message, "4 calls")
}

func TestOnlyChosenWorkersCount(t *testing.T) {
	r, err := Analyse(job, []int{1})
	require.NoError(t, err)
	assert.Empty(t, r.Regions[0].Workers)
	assert.Equal(t, []Share{{Thread: 1, Count: 2, Seconds: 6}}, r.Regions[1].Workers)
	assert.Empty(t, r.Warnings)
}

func FuzzAnalyse(f *testing.F) {
	f.Add(thread(0, 8, 1, 2).Data, thread(1, 0, 3, 0).Data)
	f.Fuzz(func(t *testing.T, first, second []byte) {
		r, err := Analyse(journals{ranks: [][]cct.Journal{
			{{Stream: cct.RegionStream, Data: first}}, {{Stream: cct.RegionStream, Data: second}}}}, nil)
		require.NoError(t, err)
		for _, region := range r.Regions {
			assert.LessOrEqual(t, region.MinSeconds, region.MaxSeconds)
			assert.Equal(t, len(region.Workers) == 0, region.Heaviest == nil)
		}
	})
}
