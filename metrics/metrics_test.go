package metrics_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/metrics"
)

// Values reach 2^50 ns, or 13 days, so their squares need the high word.
var workerValues = rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(0, 3), rapid.Int64Range(0, 1<<50)), 1, 40)

func moments(values []int64) (m metrics.Moments) {
	for worker, value := range values {
		m.Add(worker, value)
	}
	return m
}

func TestStatsAgreeWithGonum(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		values := workerValues.Draw(t, "values")
		x := make([]float64, len(values))
		for i, v := range values {
			x[i] = float64(v)
		}
		m := moments(values)
		got := m.Stats(len(values))
		mean, deviation := stat.PopMeanStdDev(x, nil)
		if len(x) == 1 {
			deviation = 0
		}
		assert.InDelta(t, floats.Sum(x), got.Sum, 1e-12*got.Sum)
		assert.InDelta(t, mean, got.Mean, 1e-12*mean)
		assert.InDelta(t, deviation, got.StdDev, 1e-9*mean)
		assert.InDelta(t, deviation, got.CV*mean, 1e-9*mean)
		assert.Equal(t, floats.Min(x), got.Min)
		assert.Equal(t, floats.Max(x), got.Max)
		assert.EqualValues(t, floats.MaxIdx(x), m.Heaviest)
	})
}

func TestDeviationOfNearlyEqualLargeValuesIsExact(t *testing.T) {
	assert.Equal(t, 1.0, moments([]int64{1<<55 - 1, 1<<55 + 1}).Stats(2).StdDev)
}

func TestMomentsMergeInAnyOrder(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		values := workerValues.Draw(t, "values")
		workers := make([]int, len(values))
		for i := range workers {
			workers[i] = i
		}
		var parts [4]metrics.Moments
		for _, w := range rapid.Permutation(workers).Draw(t, "order") {
			parts[rapid.IntRange(0, 3).Draw(t, "part")].Add(w, values[w])
		}
		parts[2].Merge(parts[0])
		parts[1].Merge(parts[3])
		parts[2].Merge(parts[1])
		assert.Equal(t, moments(values), parts[2])
	})
}

func grow(t *rapid.T, tree *cct.Tree) {
	for range rapid.IntRange(0, 10).Draw(t, "contexts") {
		tree.Child(anyContext(t, tree), cct.Frame{Kind: cct.Function, Name: strconv.Itoa(tree.Len())})
	}
}

func anyContext(t *rapid.T, tree *cct.Tree) cct.ContextID {
	return cct.ContextID(rapid.IntRange(0, tree.Len()-1).Draw(t, "context"))
}

func anyRow(t *rapid.T, tree *cct.Tree) metrics.Row {
	row := metrics.Row{Width: 2}
	for range rapid.IntRange(0, 12).Draw(t, "keys") {
		key := metrics.Key{Context: anyContext(t, tree), State: cct.State(rapid.IntRange(0, 2).Draw(t, "state"))}
		row.Add(key, rapid.SliceOfN(rapid.Int64Range(0, 1000), 2, 2).Draw(t, "values")...)
	}
	return row
}

func sumWhere(row metrics.Row, counts func(metrics.Key) bool) []int64 {
	sum := make([]int64, row.Width)
	for i, key := range row.Keys {
		for m, value := range row.At(i) {
			if counts(key) {
				sum[m] += value
			}
		}
	}
	return sum
}

func inclusiveSum(tree *cct.Tree, row metrics.Row, id cct.ContextID) []int64 {
	return sumWhere(row, func(k metrics.Key) bool { return tree.Contains(id, k.Context) })
}

func TestInclusiveIsTheSumOfASubtree(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		tree := cct.NewTree()
		sums := metrics.NewInclusive(tree, 2)
		for range 3 { // reused, while the tree grows
			grow(t, tree)
			row := anyRow(t, tree)
			sums.Reset()
			sums.AddRow(row)
			sums.Propagate()
			for id := range cct.ContextID(tree.Len()) {
				require.Equal(t, inclusiveSum(tree, row, id), sums.At(id))
			}
			for i, id := range sums.Touched() {
				require.LessOrEqual(t, slices.Index(sums.Touched(), tree.Parent(id)), i)
			}
		}
	})
}

func TestSortAddsUpEqualKeys(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		tree := cct.NewTree()
		grow(t, tree)
		row := anyRow(t, tree)
		sorted := metrics.Row{Width: 2, Keys: slices.Clone(row.Keys), Values: slices.Clone(row.Values)}
		sorted.Sort()
		require.NoError(t, sorted.Validate(tree.Len()))
		for i, key := range sorted.Keys {
			assert.Equal(t, sumWhere(row, func(k metrics.Key) bool { return k == key }), sorted.At(i))
		}
		assert.Equal(t, inclusiveSum(tree, row, 0), []int64{sorted.Total(0), sorted.Total(1)})
	})
}

func TestSortOrdersKeysOfAnySize(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		row, want := metrics.Row{Width: 1}, map[metrics.Key]int64{}
		for i, context := range rapid.SliceOf(rapid.Uint32Max(1<<31-2)).Draw(t, "contexts") {
			key := metrics.Key{Context: cct.ContextID(context),
				State: cct.State(rapid.IntRange(0, int(cct.NumStates)-1).Draw(t, "state"))}
			row.Add(key, int64(i))
			want[key] += int64(i)
		}
		row.Sort()
		require.NoError(t, row.Validate(1<<31-1))
		require.Len(t, row.Keys, len(want))
		for i, key := range row.Keys {
			require.Equal(t, want[key], row.Values[i])
		}
	})
}

func TestInvalidRows(t *testing.T) {
	for want, row := range map[string]metrics.Row{
		"do not fit":   {Width: 1, Keys: []metrics.Key{{}}},
		"context 2":    {Width: 1, Keys: []metrics.Key{{Context: 2}}, Values: []int64{1}},
		"state 31":     {Width: 1, Keys: []metrics.Key{{State: 31}}, Values: []int64{1}},
		"out of order": {Width: 1, Keys: []metrics.Key{{}, {}}, Values: []int64{1, 1}},
		"negative":     {Width: 1, Keys: []metrics.Key{{}}, Values: []int64{-1}},
	} {
		assert.ErrorContains(t, row.Validate(2), want)
	}
}
