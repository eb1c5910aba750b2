package export

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

func named(name string) Format {
	return Formats()[slices.IndexFunc(Formats(), func(f Format) bool { return f.Name == name })]
}

func judged(t *testing.T, data metrics.Data) Request {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	report, err := blame.Analyse(context.Background(), data, blame.Options{Rules: ruleSet})
	require.NoError(t, err)
	return Request{Data: data, Whole: data.Run(), Rules: ruleSet, Report: report, Path: report.CriticalPath}
}

func written(t require.TestingT, format string, r Request) []byte {
	var out bytes.Buffer
	require.NoError(t, named(format).Write(&out, r))
	return out.Bytes()
}

// uneven has ranks that solve for 1 s and wait for the last but one, which takes 3 s.
func uneven(t *testing.T, size int) *merge.Result {
	var ranks []*tp.Rank
	for number := range size {
		r := tp.NewRank(number)
		thread := r.Process(0)
		for range 10 {
			thread.Do(100, "main;solve")
			if number == size-2 {
				thread.Do(200, "main;solve")
			} else {
				thread.Do(200, "main;MPI_Barrier;waiting:collective")
			}
			thread.Do(1, "main;tiny")
		}
		ranks = append(ranks, r)
	}
	return tp.Merge(t, merge.Options{}, ranks...)
}

// hostile has names that are syntax in some format, and those names as text.
func hostile(t *testing.T) (data *merge.Result, texts []string) {
	r := tp.NewRank(0)
	thread, main := r.Process(0), r.Named(0, tp.Frames("main")...)
	for _, name := range []string{`say "hi" 1 2`, "a;b => c", `back\N\`, "<b>&lt;</b>", "two\nlines\xff"} {
		thread.In(100, r.Named(main, cct.Frame{Kind: cct.Function, Name: name}))
	}
	return tp.Merge(t, merge.Options{}, r),
		[]string{`say "hi" 1 2`, "a;b => c", `back\N\`, "<b>&lt;</b>", `two\nlines\xff`}
}

func TestNamesSurviveInJSON(t *testing.T) {
	data, texts := hostile(t)
	for _, format := range []string{"speedscope", "perfetto", "hatchet"} {
		out := written(t, format, judged(t, data))
		require.True(t, json.Valid(out) && utf8.Valid(out), format)
		var tokens []json.Token
		for decoder := json.NewDecoder(bytes.NewReader(out)); ; {
			token, err := decoder.Token()
			if err != nil {
				break
			}
			tokens = append(tokens, token)
		}
		assert.Subset(t, tokens, texts, format)
	}
}

func TestFolded(t *testing.T) {
	assert.Equal(t,
		"main;MPI_Barrier;waiting:collective;[waiting:collective] 4000000\nmain;solve 5000000\nmain;tiny 30000\n",
		strings.Join(slices.Sorted(strings.Lines(string(written(t, "folded", Request{Data: uneven(t, 3)})))), ""))
	data, _ := hostile(t)
	assert.Equal(t, `main;<b>&lt\x3b</b> 100000
main;a\x3bb => c 100000
main;back\N\ 100000
main;say "hi" 1\x202 100000
main;two\nlines\xff 100000
`, string(written(t, "folded", Request{Data: data})))
}

func TestSpeedscopeHasEachWorkersTime(t *testing.T) {
	data := uneven(t, 3)
	for _, traced := range []bool{true, false} {
		data.Run().Traced = traced
		var file struct {
			Shared   struct{ Frames []struct{ Name string } }
			Profiles []struct {
				Samples  [][]int
				Weights  []int64
				EndValue int64
			}
		}
		require.NoError(t, json.Unmarshal(written(t, "speedscope", Request{Data: data}), &file))
		require.Len(t, file.Profiles, 3)
		p, leaves := file.Profiles[0], map[string]int64{}
		for i, stack := range p.Samples {
			leaves[file.Shared.Frames[stack[len(stack)-1]].Name] += p.Weights[i]
		}
		assert.Equal(t, map[string]int64{"solve": 1e9, "[waiting:collective]": 2e9, "tiny": 1e7}, leaves)
		assert.EqualValues(t, 3.01e9, p.EndValue)
		assert.Equal(t, traced, len(p.Samples) == 30)
	}
}

func TestHatchetHasMeansAndWaste(t *testing.T) {
	type node struct {
		Frame    struct{ Name string }
		Metrics  map[string]float64
		Children []node
	}
	var roots []node
	require.NoError(t, json.Unmarshal(written(t, "hatchet", judged(t, uneven(t, 4))), &roots))
	main := roots[0].Children[0]
	assert.InDelta(t, 3.01, main.Metrics["time (inc)"], 1e-9)
	assert.InDelta(t, 1.5, main.Metrics["waiting (inc)"], 1e-9)
	solve := main.Children[1]
	assert.Equal(t, "solve", solve.Frame.Name)
	assert.Subset(t, solve.Metrics, map[string]float64{"time": 1.5, "min time (inc)": 1, "max time (inc)": 3})
	assert.InDelta(t, 1.5, solve.Metrics["waste"], 0.02)
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	r := judged(t, awkward(t))
	for _, f := range Formats() {
		if f.HasFile() {
			assert.ErrorIs(t, f.Write(closed, r), io.ErrClosedPipe, f.Name)
		}
	}
}

func TestAJobThatCannotFitIsRefused(t *testing.T) {
	r := Request{Data: uneven(t, 20)}
	write := func(out *bufio.Writer, _ cct.Worker, _ metrics.Row) { _, _ = out.Write(make([]byte, 100)) }
	require.NoError(t, r.fit("pprof", 2000, write))
	assert.ErrorContains(t, r.fit("pprof", 1000, write), "choose up to 9 with --workers")
}

func TestAFolderAppearsWholeAndReplacesNothing(t *testing.T) {
	dir, r := t.TempDir(), Request{Data: uneven(t, 2)}
	path := filepath.Join(dir, "out")
	list := func(path string) []string {
		names, err := filepath.Glob(filepath.Join(path, "*"))
		require.NoError(t, err)
		return names
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, named("tau").WriteFolder(cancelled, path, r), context.Canceled)
	assert.Empty(t, list(dir))

	require.NoError(t, os.Mkdir(path, 0o777))
	require.NoError(t, named("tau").WriteFolder(t.Context(), path, r))
	require.ErrorContains(t, named("folded").WriteFolder(t.Context(), path, r), "is not overwritten")
	assert.Equal(t, []string{filepath.Join(path, "profile.0.0.0"), filepath.Join(path, "profile.1.0.0")}, list(path))
	assert.ErrorContains(t, named("tau").WriteFolder(t.Context(), list(path)[0], r), "is not overwritten")
	assert.ErrorContains(t, named("tau").WriteFolder(t.Context(), filepath.Join(dir, "a", "b"), r),
		"create the folder above")
}

func TestSettingTimeWithoutACoreApartChangesNoExport(t *testing.T) {
	request := func(apart bool) Request {
		var ranks []*tp.Rank
		for number := range 3 {
			r := tp.NewRank(number)
			thread := r.Process(0)
			for range 10 {
				thread.Do(20, "main;solve").Queue(7, "main;solve").Do(1+30*number, "main;solve")
				thread.Queue(3, "main;waiting:collective").Do(61-30*number, "main;waiting:collective")
			}
			for i := range thread.Trace {
				thread.Trace[i].NoCore = thread.Trace[i].NoCore && apart
			}
			ranks = append(ranks, r)
		}
		return judged(t, tp.Merge(t, merge.Options{}, ranks...))
	}
	whole, split := request(false), request(true)
	require.Greater(t, len(tp.Trace(t, split.Data, 0)), len(tp.Trace(t, whole.Data, 0)))
	for _, f := range Formats() {
		if f.HasFile() {
			assert.Equal(t, written(t, f.Name, whole), written(t, f.Name, split), f.Name)
		}
	}
}
