package timeline

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

const tick = testprofile.Period

func twoRanks(t *testing.T) metrics.Data {
	first, second := testprofile.NewRank(0), testprofile.NewRank(1)
	first.Process(0).Do(2, "main;a").Do(1, "main;b").Do(1, "main;a").Do(3, "main;waiting:team").Do(3,
		"main;waiting:lock").Do(10, "main;b")
	second.Process(15).Do(5, "main;a")
	return testprofile.Merge(t, merge.Options{}, first, second)
}

func TestCellsHoldSharesAndWhatDominates(t *testing.T) {
	data := twoRanks(t)
	chosen := make([]bool, data.Tree().Len())
	for id := range chosen {
		chosen[id] = data.Tree().Frame(cct.ContextID(id)).Name == "b"
	}
	var done float64
	r, err := Bin(t.Context(), data, Options{Columns: 2, Contexts: chosen, Progress: func(d float64) { done = d }})
	require.NoError(t, err)
	assert.Equal(t, 1.0, done)
	c := r.Row(0)[0]
	assert.Equal(t, [len(Activities)]float32{0: 0.4, len(Activities) - 1: 0.6}, c.Shares)
	assert.Equal(t, float32(0.1), c.Chosen)
	assert.Equal(t, cct.Waiting, c.State.Activity(), "two short waits outweigh longer work")
	assert.Equal(t, Cell{State: cct.Absent}, r.Row(1)[0])
	assert.Equal(t, float32(0.5), r.Row(1)[1].Shares[0])

	r, err = Bin(t.Context(), data, Options{From: tick, To: 4 * tick, Columns: 1, Workers: []int{0}})
	require.NoError(t, err)
	assert.Equal(t, "main;a", testprofile.Stack(data.Tree(), r.Cells[0].Context))
}

func TestBadRequests(t *testing.T) {
	data := twoRanks(t)
	for _, o := range []Options{{}, {Columns: 1, From: time.Hour}, {Columns: 1, From: -1},
		{Columns: 1, Workers: []int{2}}} {
		_, err := Bin(t.Context(), data, o)
		assert.Error(t, err, "%+v", o)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Bin(ctx, data, Options{Columns: 1})
	assert.ErrorIs(t, err, context.Canceled)
	data.Run().Traced = false
	_, err = Bin(t.Context(), data, Options{Columns: 1})
	assert.ErrorIs(t, err, cct.ErrNoTraces)
}

func TestPiecesAddUpToTheNarrowedRows(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		job := testprofile.Job(t)
		for _, rank := range job {
			rank.Traced = true
		}
		data := testprofile.Merge(t, merge.Options{}, job...)
		start, end := data.Run().Interval()
		from := time.Duration(rapid.Int64Range(0, int64(end-start)-1).Draw(t, "from"))
		to := time.Duration(rapid.Int64Range(int64(from)+1, int64(end-start)).Draw(t, "to"))
		g, err := NewGrid(data, Options{From: from, To: to, Columns: rapid.IntRange(1, 50).Draw(t, "columns")})
		require.NoError(t, err)
		totals := make([]time.Duration, len(g.Workers))
		require.NoError(t, Scan(context.Background(), Reading{g, func() Visitor {
			return func(row, _ int, pieces []Piece) {
				for _, p := range pieces {
					totals[row] += p.Length
				}
			}
		}}))
		part, err := metrics.Narrow(data, nil, from, to)
		require.NoError(t, err)
		for w, total := range totals {
			row, err := part.Row(w)
			require.NoError(t, err)
			assert.Equal(t, row.Total(cct.Wall), int64(total))
		}
	})
}

// long has one span of a tick in each block, and counts the reads.
type long struct {
	metrics.Data
	blocks int
	reads  atomic.Int64
}

func (l *long) Trace(_, block int) ([]cct.Span, error) {
	l.reads.Add(1)
	if block >= l.blocks {
		return nil, nil
	}
	return []cct.Span{{End: testprofile.At(block + 1), Context: cct.ContextID(block % 2)}}, nil
}

func TestAZoomReadsFewBlocks(t *testing.T) {
	data := &long{Data: twoRanks(t), blocks: 100_000}
	data.Run().Workers[0].End = testprofile.At(data.blocks)
	r, err := Bin(t.Context(), data, Options{From: 77_777 * tick, To: 77_779 * tick, Columns: 2, Workers: []int{0}})
	require.NoError(t, err)
	assert.Equal(t, []cct.ContextID{1, 0}, []cct.ContextID{r.Cells[0].Context, r.Cells[1].Context})
	assert.Less(t, data.reads.Load(), int64(40))
}

func TestRowsKeepOutliersAndEveryKindOfThread(t *testing.T) {
	run := &cct.Run{}
	for i := range 8192 {
		run.Workers = append(run.Workers, cct.Worker{Rank: i / 4, Thread: i % 4})
	}
	findings := []blame.Finding{{Heaviest: []blame.Load{{Rank: 1000, Thread: 1}, {Rank: 3}}}}
	path := []blame.Leg{{Worker: 9, To: 1}, {Worker: 4001, From: 1, To: 3}, {Worker: 77, From: 3, To: 9}}
	notable := Notable(run, findings, path)
	assert.Equal(t, []int{4001, 77, 9, 12}, notable)
	assert.Equal(t, []blame.Leg{{Worker: 4001, From: 2, To: 3}, {Worker: 77, From: 3, To: 4}}, Clip(path, 2, 4))

	rows := Choose(All(run), 68, notable)
	assert.Len(t, slices.Compact(slices.Clone(rows)), 68)
	assert.IsIncreasing(t, rows)
	assert.Subset(t, rows, notable)
	var threads [4]int
	for _, w := range rows {
		threads[w%4]++
	}
	assert.Greater(t, slices.Min(threads[:]), 10)
}

func TestTimeWithoutACoreLooksLikeItsSample(t *testing.T) {
	cells := func(play func(*testprofile.Thread) *testprofile.Thread) []Cell {
		r := testprofile.NewRank(0)
		play(r.Process(0).Do(4, "main;b")).Do(3, "main;waiting:team")
		binned, err := Bin(t.Context(), testprofile.Merge(t, merge.Options{}, r), Options{Columns: 1})
		require.NoError(t, err)
		return binned.Cells
	}
	assert.Equal(t, cells(func(w *testprofile.Thread) *testprofile.Thread { return w.Do(5, "main;a") }),
		cells(func(w *testprofile.Thread) *testprofile.Thread { return w.Queue(3, "main;a").Do(2, "main;a") }))
}
