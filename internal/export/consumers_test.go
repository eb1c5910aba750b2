package export

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

// byState adds up each worker's wall time by its state.
func byState(t tp.T, data metrics.Data) map[[2]string]int64 {
	sums, rows := map[[2]string]int64{}, tp.Rows(t, data)
	for w, worker := range data.Run().Workers {
		for i, key := range rows[w].Keys {
			if wall := rows[w].At(i)[cct.Wall]; wall > 0 {
				sums[[2]string{worker.String(), key.State.String()}] += wall
			}
		}
	}
	return sums
}

func TestPprofHasEveryWorkerAndState(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		data := tp.Merge(t, merge.Options{}, tp.Job(t)...)
		p, err := profile.ParseData(written(t, "pprof", Request{Data: data}))
		require.NoError(t, err)
		sums := map[[2]string]int64{}
		for _, s := range p.Sample {
			w := cct.Worker{Rank: int(s.NumLabel["rank"][0]), Thread: int(s.NumLabel["thread"][0])}
			if wall := s.Value[cct.Wall]; wall > 0 {
				sums[[2]string{w.String(), s.Label["state"][0]}] += wall
			}
		}
		require.Equal(t, byState(t, data), sums)
	})
}

func TestMergingBackKeepsEachWorkersStates(t *testing.T) {
	ranks := []*tp.Rank{tp.NewRank(0), tp.NewRank(1)}
	for i, r := range ranks {
		thread := r.Process(0).Do(500+i, "main;f;g;f").In(3, 0)
		for state := range cct.Absent {
			thread.Do(10+int(state), "main;f;"+state.String())
		}
	}
	names, _ := hostile(t)
	for _, data := range []metrics.Data{tp.Merge(t, merge.Options{}, ranks...), names} {
		for _, format := range []string{"pprof", "folded", "tau"} {
			path, o := filepath.Join(t.TempDir(), "out"), pipeline.Defaults()
			if f := named(format); f.HasFolder() {
				require.NoError(t, f.WriteFolder(t.Context(), path, Request{Data: data}))
			} else {
				require.NoError(t, os.WriteFile(path, written(t, format, Request{Data: data}), 0o666))
			}
			o.Input.Rate = 1e6
			result, err := pipeline.Open(t.Context(), []string{path}, o)
			require.NoError(t, err, format)
			back, err := result.Data()
			require.NoError(t, err)
			assert.Equal(t, byState(t, data), byState(t, back), format)
			if format != "folded" {
				assert.Equal(t, data.Run().Period, back.Run().Period, format)
			}
			require.NoError(t, result.Close())
		}
	}
}

// drawn returns the texts of a graph as Graphviz draws it.
func drawn(t *testing.T, r Request) []string {
	testenv.Need(t, "dot")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "g.dot"), written(t, "dot", r), 0o666))
	var svg struct {
		Heading []string `xml:"g>text"`
		Texts   []string `xml:"g>g>text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(testenv.Run(t, dir, "dot", "-Tsvg", "g.dot")), &svg))
	return append(svg.Heading, svg.Texts...)
}

func TestGraphvizDrawsNamesAsText(t *testing.T) {
	data, texts := hostile(t)
	assert.Subset(t, drawn(t, judged(t, data)), texts)
}

func TestGraphShowsWasteAndSaysWhatItDropped(t *testing.T) {
	texts := drawn(t, judged(t, uneven(t, 4)))
	assert.Subset(t, texts, []string{"solve", "1. wastes 1.50 s (imbalance)", "late: rank 2", "waits 1.50 s"})
	assert.NotContains(t, texts, "tiny")
	assert.Contains(t, texts[2], "Dropped: 1 of ")
}

func TestGraphCountsRecursionOnce(t *testing.T) {
	r := tp.NewRank(0)
	r.Process(0).Do(1000, "main;f;g;f;g")
	g, err := newGraph(judged(t, tp.Merge(t, merge.Options{}, r)))
	require.NoError(t, err)
	seconds := map[string]float64{}
	for frame, n := range g.nodes {
		if n.shown {
			seconds[g.tree.Frames()[frame].Name] = n.seconds
		}
	}
	assert.Equal(t, map[string]float64{"[program]": 1, "main": 1, "f": 1, "g": 1}, seconds)
	for _, e := range g.edges {
		assert.InDelta(t, 1, e.seconds, 1e-9)
	}
}
