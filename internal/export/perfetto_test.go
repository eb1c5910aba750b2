package export

import (
	"bufio"
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

// tracks checks that slices nest. It returns each track's microseconds by name, and at the top under "".
func tracks(t require.TestingT, text []byte) map[string]map[string]int64 {
	var file struct {
		TraceEvents []struct {
			Ph, Name string
			Tid      int
			Ts, Dur  int64
			Args     struct{ Name string }
		}
	}
	require.NoError(t, json.Unmarshal(text, &file))
	all := map[string]map[string]int64{}
	byID := map[int]map[string]int64{}
	ends := map[int][]int64{}
	latest := map[int]int64{}
	for _, e := range file.TraceEvents {
		if e.Ph == "M" && e.Name == "thread_name" {
			byID[e.Tid] = map[string]int64{}
			all[e.Args.Name] = byID[e.Tid]
		}
		if e.Ph != "X" {
			continue
		}
		open := ends[e.Tid]
		for len(open) > 0 && open[len(open)-1] <= e.Ts {
			open = open[:len(open)-1]
		}
		require.True(t, e.Dur > 0 && e.Ts >= latest[e.Tid] && (len(open) == 0 || e.Ts+e.Dur <= open[len(open)-1]),
			"%+v", e)
		byID[e.Tid][e.Name] += e.Dur
		if len(open) == 0 {
			byID[e.Tid][""] += e.Dur
		}
		ends[e.Tid], latest[e.Tid] = append(open, e.Ts+e.Dur), e.Ts
	}
	return all
}

func TestPerfettoNestsAndKeepsEachWorkersTime(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		ranks := tp.Job(t)
		for _, r := range ranks {
			r.Traced = true
		}
		data := tp.Merge(t, merge.Options{}, ranks...)
		got := tracks(t, written(t, "perfetto", Request{Data: data, Whole: data.Run(), Report: &blame.Report{}}))
		for i, w := range data.Run().Workers {
			var present int64
			require.NoError(t, metrics.EachSpan(data, i, func(start cct.Time, span cct.Span) bool {
				if span.State != cct.Absent {
					present += span.End.Sub(start).Microseconds()
				}
				return true
			}))
			require.Equal(t, present, got[w.String()][""])
		}
	})
}

func TestPerfettoIsBoundedAndSaysSo(t *testing.T) {
	r := judged(t, uneven(t, 40))
	var note string
	r.Note = func(text string) { note = text }
	var text bytes.Buffer
	out := bufio.NewWriter(&text)
	require.NoError(t, perfetto(out, r, 4, 11_500))
	require.NoError(t, out.Flush())
	got, late := tracks(t, text.Bytes()), r.Whole.Workers[38].String()
	assert.Len(t, got, 4+1)
	assert.Equal(t, map[string]int64{"": 3.01e6, "main": 3.01e6, "solve": 3e6}, got[late])
	assert.Greater(t, got["critical path"][late], int64(2e6))
	assert.Contains(t, note, "36 workers")
	assert.Contains(t, note, "calls shorter than 1.02 ms")
	assert.Contains(t, text.String(), note)

	r.Whole.Traced = false
	assert.ErrorIs(t, perfetto(out, r, 4, 1e6), cct.ErrNoTraces)
}
