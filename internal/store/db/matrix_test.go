package db

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/metrics"
)

// random is data without traces over a tree in preorder. Its rows repeat.
type random struct {
	run  cct.Run
	tree *cct.Tree
	rows []metrics.Row
}

func (d *random) Run() *cct.Run                      { return &d.run }
func (d *random) Tree() *cct.Tree                    { return d.tree }
func (d *random) Row(w int) (metrics.Row, error)     { return d.rows[w%len(d.rows)], nil }
func (d *random) Trace(int, int) ([]cct.Span, error) { return nil, nil }

// newRandom gives each worker about a fifth of the contexts, mostly the same ones.
func newRandom(workers, contexts int) *random {
	r := rand.New(rand.NewPCG(1, 2))
	d := &random{run: cct.Run{Metrics: cct.BaseMetrics(), Period: tp.Period, Helpers: make([]cct.Worker, 2)},
		tree: cct.NewTree()}
	for rank := range workers {
		d.run.Workers = append(d.run.Workers, cct.Worker{Rank: rank})
	}
	for stack := []cct.ContextID{0}; d.tree.Len() < contexts; {
		for len(stack) > 1 && r.IntN(len(stack)+8) >= 10 {
			stack = stack[:len(stack)-1]
		}
		stack = append(stack,
			d.tree.Child(stack[len(stack)-1], cct.Frame{Kind: cct.Function, Name: "f" + strconv.Itoa(d.tree.Len())}))
	}
	for range bandRows + 3 {
		row := metrics.Row{Width: 3}
		for id := range cct.ContextID(contexts) {
			n := 1 + int64(10*r.ExpFloat64())
			switch wall := n * int64(tp.Period); {
			case r.IntN(100) == 0:
				row.Add(metrics.Key{Context: id, State: cct.State(r.IntN(int(cct.NumStates)))}, wall+r.Int64N(1000),
					r.Int64N(wall), n)
			case id%5 == 0 && r.IntN(20) > 0:
				row.Add(metrics.Key{Context: id}, wall, wall, n)
			}
		}
		d.rows = append(d.rows, row)
	}
	return d
}

func stored(t tp.T, data metrics.Data) (*Data, *watchedReader) {
	file := encode(t, Contents{Data: data, Report: &blame.Report{}})
	in := &watchedReader{ReaderAt: bytes.NewReader(file)}
	f, err := newFile("test.hpcimb", in, int64(len(file)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	d, err := f.Data()
	require.NoError(t, err)
	return d, in
}

func TestTheBytesDoNotDependOnTheJobs(t *testing.T) {
	c := Contents{Data: newRandom(11*bandRows-1, 2*minSpan), Report: &blame.Report{}}
	want := encode(t, c)
	for _, jobs := range []int{1, 3, 50} {
		var out bytes.Buffer
		require.NoError(t, Write(t.Context(), &out, c, jobs))
		assert.True(t, bytes.Equal(want, out.Bytes()), jobs)
	}
	requireSame(t, c.Data, open(t, want))
}

func TestAcrossTilesEqualsAcrossRows(t *testing.T) {
	data := newRandom(bandRows+5, 6*minSpan+7)
	d, _ := stored(t, data)
	children := data.tree.Children()
	contexts := rapid.OneOf(rapid.SampledFrom(append(children[0], 0, 1, 2, 3)),
		rapid.Map(rapid.IntRange(0, data.tree.Len()-1), func(id int) cct.ContextID { return cct.ContextID(id) }))
	tp.Check(t, func(t *rapid.T) {
		ids, inclusive := rapid.SliceOf(contexts).Draw(t, "contexts"), rapid.Bool().Draw(t, "inclusive")
		both := []metrics.Data{data, d}
		for range rapid.IntRange(0, 2).Draw(t, "narrowings") {
			workers := rapid.SliceOfN(rapid.IntRange(0, len(both[0].Run().Workers)-1), 1, -1).Draw(t, "workers")
			for i := range both {
				var err error
				both[i], err = metrics.Narrow(both[i], workers, 0, 0)
				require.NoError(t, err)
			}
		}
		want, err := metrics.Across(both[0], ids, inclusive)
		require.NoError(t, err)
		got, err := metrics.Across(both[1], ids, inclusive)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestARangeOfContextsNeedsTwoReadsABand(t *testing.T) {
	const bands = 3
	data := newRandom(bands*bandRows, 6*minSpan)
	d, in := stored(t, data)
	_, err := d.matrix()
	require.NoError(t, err)
	ends := []int{0, 1, minSpan - 1, minSpan, 2 * minSpan, 4*minSpan + 9, 5 * minSpan, 6 * minSpan}
	for i, first := range ends {
		for _, end := range ends[i+1:] {
			chosen, want := make([]bool, d.tree.Len()), metrics.NewTable(bands*bandRows, 3)
			for id := first; id < end; id++ {
				chosen[id] = true
			}
			for w := range data.run.Workers {
				want.Add(w, data.rows[w%len(data.rows)], chosen)
			}
			in.reads.Store(0)
			got, err := d.Sum(chosen)
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.LessOrEqual(t, in.reads.Load(), int64(2*bands))
		}
	}
	in.reads.Store(0)
	tp.Rows(t, d)
	assert.EqualValues(t, bands+1, in.reads.Load(), "the helpers have the last band")
}

type failing struct{ *random }

func (d failing) Row(w int) (metrics.Row, error) {
	if w == 2*bandRows {
		return metrics.Row{}, errors.New("no such luck")
	}
	return d.random.Row(w)
}

func TestARowThatFailsEndsTheWriting(t *testing.T) {
	assert.EqualError(t,
		Write(t.Context(), io.Discard, Contents{Data: failing{newRandom(40*bandRows, 50)}}, 3), "no such luck")
}

func BenchmarkDatabase(b *testing.B) {
	data := newRandom(1024, 100000)
	d, _ := stored(b, data)
	for _, c := range []struct {
		name string
		work func() (any, error)
	}{
		{"write", func() (any, error) { return nil, Write(b.Context(), io.Discard, Contents{Data: data}, 0) }},
		{"open", func() (any, error) { return d.file.Data() }},
		{"summary", func() (any, error) { return d.Summary() }},
		{"across", func() (any, error) { return metrics.Across(d, []cct.ContextID{1, 50000}, true) }},
		{"rows", func() (_ any, err error) {
			for w := 0; w < len(data.run.Workers) && err == nil; w++ {
				_, err = d.Row(w)
			}
			return nil, err
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				_, err := c.work()
				require.NoError(b, err)
			}
		})
	}
}
