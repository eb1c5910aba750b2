package db

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

// example has two ranks and a helper, and a frame with every field set.
func example(t tp.T) Contents {
	ranks := []*tp.Rank{tp.NewRank(0), tp.NewRank(1)}
	for i, r := range ranks {
		solve := r.Named(0, tp.Frames("main")[0],
			cct.Frame{Kind: cct.Inlined, Name: "solve\xff", Symbol: "_Z5solve", Module: "/bin/app",
				Source: cct.Position{File: "a.h", Line: 3}, Call: cct.Position{File: "a.c", Line: 40}})
		r.Process(0).In(300-200*i, solve).Do(1+200*i, "main;waiting:collective")
	}
	ranks[0].Thread(0).Do(300, "monitor;blocked")
	return Contents{Data: tp.Merge(t, merge.Options{}, ranks...),
		Rules: []rules.File{{Name: "site", Text: "# none"}},
		Report: &blame.Report{Schema: blame.Schema, WasteSeconds: 0.1,
			Findings: []blame.Finding{{Path: []string{"main", "loop at a.c:1"}, WaitsIn: [][]string{{"a+0x1"}},
				// Kinds that the names would not suggest.
				Frames:     cct.Path{{Kind: cct.Function, Name: "main"}, {Kind: cct.Region, Name: "loop at a.c:1"}},
				WaitFrames: []cct.Path{{{Kind: cct.Function, Name: "a+0x1"}}}}},
			CriticalPath: []blame.Leg{{Worker: 1, From: 5, To: 9}, {From: 12, To: 300}}}}
}

func encode(t tp.T, c Contents) []byte {
	var out bytes.Buffer
	require.NoError(t, Write(context.Background(), &out, c, 2))
	return out.Bytes()
}

func open(t tp.T, data []byte) *File {
	f, err := newFile("test.hpcimb", bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

// readAll reads every block, and returns all errors.
func readAll(data []byte) error {
	f, err := newFile("test.hpcimb", bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	defer f.Close()
	var errs []error
	note := func(_ any, err error) { errs = append(errs, err) }
	note(f.Report())
	note(f.Rules())
	note(f.Sources())
	d, err := f.Data()
	if err != nil {
		return err
	}
	note(d.Summary())
	note(d.CriticalPath())
	note(metrics.Across(d, []cct.ContextID{cct.ContextID(d.tree.Len() - 1)}, true))
	for w := range len(d.run.Workers) + len(d.run.Helpers) {
		note(d.Row(w))
		note(d.Trace(w, 0))
	}
	return errors.Join(errs...)
}

func requireSame(t tp.T, want metrics.Data, f *File) {
	got, err := f.Data()
	require.NoError(t, err)
	require.Equal(t, want.Run(), got.Run())
	require.Equal(t, want.Tree(), got.Tree())
	require.Equal(t, tp.Rows(t, want), tp.Rows(t, got))
	for w := range want.Run().Workers {
		require.Equal(t, tp.Trace(t, want, w), tp.Trace(t, got, w))
	}
	computed, err := metrics.Summarise(want)
	require.NoError(t, err)
	stored, err := metrics.Summarise(got)
	require.NoError(t, err)
	require.Equal(t, computed, stored)
}

func TestRoundTripThroughAFile(t *testing.T) {
	c, path := example(t), filepath.Join(t.TempDir(), "app"+Suffix)
	require.NoError(t, os.WriteFile(path, encode(t, c), 0o666))
	assert.True(t, Is(path))
	assert.False(t, Is(filepath.Dir(path)))
	assert.False(t, Is(path+".absent"))
	assert.False(t, Is("db_test.go"))
	f, err := Open(path)
	require.NoError(t, err)
	defer f.Close()
	requireSame(t, c.Data, f)
	report, err := f.Report()
	require.NoError(t, err)
	d, err := f.Data()
	require.NoError(t, err)
	report.CriticalPath, err = d.CriticalPath()
	require.NoError(t, err)
	assert.Equal(t, c.Report, report)
	ruleSet, err := f.Rules()
	require.NoError(t, err)
	assert.Equal(t, c.Rules, ruleSet)
}

func TestRoundTripOfAnyJob(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		data := tp.Merge(t, merge.Options{}, tp.Job(t)...)
		requireSame(t, data, open(t, encode(t, Contents{Data: data, Report: &blame.Report{}})))
	})
}

func TestRoundTripOfManyWorkersAndLongTraces(t *testing.T) {
	ranks := make([]*tp.Rank, bandRows+3)
	var last *tp.Thread
	for i := range ranks {
		ranks[i] = tp.NewRank(i)
		last = ranks[i].Process(0).Do(1+i, "main")
	}
	for range codec.TraceBlock {
		last.Do(1, "main;a").Do(2, "main;b")
	}
	data := tp.Merge(t, merge.Options{}, ranks...)
	requireSame(t, data, open(t, encode(t, Contents{Data: data, Report: &blame.Report{}})))
}

func TestStatisticsAreOverWorkersAlone(t *testing.T) {
	d, err := open(t, encode(t, example(t))).Data()
	require.NoError(t, err)
	s, err := d.Summary()
	require.NoError(t, err)
	samples := func(table []metrics.Moments, stack string) metrics.Stats {
		for id := range cct.ContextID(d.Tree().Len()) {
			if tp.Stack(d.Tree(), id) == stack {
				return table[int(id)*s.Width+cct.Samples].Stats(2)
			}
		}
		require.FailNow(t, "no such context", stack)
		return metrics.Stats{}
	}
	assert.Equal(t, metrics.Stats{Sum: 400, Mean: 200, Min: 100, Max: 300, StdDev: 100, CV: 0.5},
		samples(s.Exclusive, "main;solve\xff"))
	assert.Equal(t, metrics.Stats{Sum: 602, Mean: 301, Min: 301, Max: 301}, samples(s.Inclusive, ""))
	assert.Zero(t, samples(s.Exclusive, "main"))
	assert.Zero(t, samples(s.Inclusive, "monitor"))
}

type watchedReader struct {
	io.ReaderAt
	bytes, reads atomic.Int64
}

func (r *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	r.bytes.Add(int64(len(p)))
	r.reads.Add(1)
	return r.ReaderAt.ReadAt(p, offset)
}

func TestTheReportNeedsOnlyItsOwnBlocks(t *testing.T) {
	data := encode(t, example(t))
	in := &watchedReader{ReaderAt: bytes.NewReader(data)}
	f, err := newFile("test.hpcimb", in, int64(len(data)))
	require.NoError(t, err)
	defer f.Close()
	_, err = f.Report()
	require.NoError(t, err)
	index, _ := readFooter(data[len(data)-footerSize:])
	own := f.sections[reportSection].size + f.sections[framesSection].size
	assert.Equal(t, headerSize+footerSize+int(index.size+own), int(in.bytes.Load()))
}

func TestAllDamageIsFound(t *testing.T) {
	data := encode(t, example(t))
	require.NoError(t, readAll(data))
	for at := range data {
		flipped := slices.Clone(data)
		flipped[at] ^= 1
		switch err := readAll(flipped); {
		case at < len(magic):
			require.ErrorContains(t, err, "not an hpcimb database")
			continue
		case at < headerSize:
			require.ErrorContains(t, err, "version", at)
		default:
			require.ErrorContains(t, err, "test.hpcimb is damaged", at)
		}
		require.ErrorContains(t, readAll(data[:at]), "cut short", at)
	}
}

func TestANewerVersionIsRefused(t *testing.T) {
	data := encode(t, example(t))
	data[len(magic)]++
	assert.EqualError(t, readAll(data),
		"test.hpcimb has format version 3, and this hpcimb reads up to 2; use a newer hpcimb")
}

func TestWriteReportsFailures(t *testing.T) {
	c := example(t)
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	assert.ErrorIs(t, Write(t.Context(), closed, c, 0), io.ErrClosedPipe)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, Write(ctx, io.Discard, c, 0), context.Canceled)
	c.Data.Run().Workers = nil
	assert.ErrorContains(t, Write(t.Context(), io.Discard, c, 0), "make no run")
}

func TestProgressRisesToOne(t *testing.T) {
	var shares []float64
	c := example(t)
	c.Progress = func(share float64) { shares = append(shares, share) }
	encode(t, c)
	assert.IsIncreasing(t, shares)
	assert.Equal(t, 1.0, shares[len(shares)-1])
}
