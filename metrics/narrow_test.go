package metrics_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

func twoRanks(t *testing.T, o merge.Options) metrics.Data {
	first, second := tp.NewRank(0), tp.NewRank(1)
	first.Process(0).Do(40, "read").Do(60, "solve")
	second.Process(20).Do(50, "solve")
	return tp.Merge(t, o, first, second)
}

func TestNarrow(t *testing.T) {
	data := twoRanks(t, merge.Options{})
	for _, c := range []struct {
		workers  []int
		from, to time.Duration
		want     []map[string]int
	}{
		{nil, 0, 0, []map[string]int{{"read": 40, "solve": 60}, {"solve": 50}}},
		{[]int{1, 1}, 0, 0, []map[string]int{{"solve": 50}}},
		{nil, 30, 50, []map[string]int{{"read": 10, "solve": 10}, {"solve": 20}}},
		{nil, 0, 10, []map[string]int{{"read": 10}, {}}},
		{nil, 80, 500, []map[string]int{{"solve": 20}, {}}},
		{[]int{1}, 60, 0, []map[string]int{{"solve": 10}}},
	} {
		part, err := metrics.Narrow(data, c.workers, c.from*tp.Period, c.to*tp.Period)
		require.NoError(t, err, c)
		assert.Equal(t, c.want, tp.Ticks(t, part), c)
	}
}

func TestNarrowRefuses(t *testing.T) {
	data := twoRanks(t, merge.Options{})
	_, err := metrics.Narrow(data, []int{2}, 0, 0)
	require.ErrorContains(t, err, "not among the run's 2")
	_, err = metrics.Narrow(data, nil, 100*tp.Period, 0)
	require.ErrorContains(t, err, "leave nothing")
	_, err = metrics.Narrow(data, nil, 20*tp.Period, 10*tp.Period)
	require.ErrorContains(t, err, "leave nothing")
	_, err = metrics.Narrow(twoRanks(t, merge.Options{NoTraces: true}), nil, tp.Period, 0)
	require.ErrorContains(t, err, "need traces")
}
