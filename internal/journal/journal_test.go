package journal

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

type blank struct{ metrics.Data }

func (blank) Run() *cct.Run {
	return &cct.Run{Streams: []cct.Stream{cct.LoopStream},
		Workers: []cct.Worker{{}, {Thread: 1}, {Rank: 2}, {Rank: 5}, {Rank: 5, Thread: 1}}}
}

func (blank) Journals(int) (*cct.Journals, error) { return nil, nil }

func TestEachVisitsTheRanksOfTheChosenOnce(t *testing.T) {
	visited := func(stream cct.Stream, workers []int) (ranks [][3]int) {
		require.NoError(t, Each(blank{}, stream, workers, func(r Rank) error {
			assert.NotNil(t, r.Journals)
			ranks = append(ranks, [3]int{r.Number, r.First, r.End})
			return nil
		}))
		return ranks
	}
	assert.Equal(t, [][3]int{{0, 0, 2}, {2, 2, 3}, {5, 3, 5}}, visited(cct.LoopStream, nil))
	assert.Equal(t, [][3]int{{0, 0, 2}, {5, 3, 5}}, visited(cct.LoopStream, []int{0, 1, 4}))
	assert.Empty(t, visited(cct.ValueStream, nil))
}
