package export

import (
	"bytes"
	"encoding/csv"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func awkward(t *testing.T) *merge.Result {
	ranks := []*tp.Rank{tp.NewRank(0), tp.NewRank(3)}
	for _, r := range ranks {
		r.Metrics = append(r.Metrics, cct.Metric{Name: "=cache, misses", Unit: cct.Count})
	}
	r := ranks[0]
	thread, main := r.Process(0), r.Named(0, tp.Frames("main")...)
	for _, name := range []string{`map<int, char>::at`, `operator""_km`, "<[u8; 4]>::fmt",
		"two\nlines\x1b[0m", "größe\xff"} {
		thread.In(1, r.Named(main, cct.Frame{Kind: cct.Function, Name: name}))
	}
	loop := r.Named(main, cct.Frame{Kind: cct.Loop, Name: "loop at a.c:7"})
	thread.In(1000, r.Named(loop, cct.Frame{Kind: cct.Statement, Name: "a.c:8"}))
	thread.In(234, r.Named(loop, cct.Frame{Kind: cct.Statement, Name: "a.c:9"}))
	thread.Do(2, "=cmd()").In(3, 0)
	thread.Costs[len(thread.Costs)-3] = 1 // a nanosecond of CPU time
	r.Thread(0).Do(50, "monitor;blocked")
	ranks[1].Process(0).Do(10_000, "main").Do(5, "main;waiting:team").Do(6, "main;waiting:lock")
	return tp.Merge(t, merge.Options{}, ranks...)
}

func TestCSV(t *testing.T) {
	const golden = "testdata/awkward.csv"
	var out bytes.Buffer
	require.NoError(t, named("csv").Write(&out, Request{Data: awkward(t), Helpers: true}))
	if *update {
		require.NoError(t, os.WriteFile(golden, out.Bytes(), 0o666))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), out.String())

	lines := bytes.Count(want, []byte("\n"))
	out.Reset()
	require.NoError(t, named("csv").Write(&out, Request{Data: awkward(t)}))
	assert.NotContains(t, out.String(), "monitor")
	records, err := csv.NewReader(&out).ReadAll()
	require.NoError(t, err)
	assert.Len(t, records, lines-1)
}

func TestStatesOfOneActivityShareARow(t *testing.T) {
	r := tp.NewRank(0)
	r.Process(0).Do(10_000, "main").Do(5, "main;waiting:team").Do(6, "main;waiting:lock")
	var out bytes.Buffer
	require.NoError(t, named("csv").Write(&out, Request{Data: tp.Merge(t, merge.Options{Threshold: 0.01}, r)}))
	assert.Equal(t, "rank,thread,path,activity,wall_seconds,cpu_seconds,samples\n"+
		"0,0,main,work,10,10,10000\n0,0,main,waiting,0.011,0.011,11\n", out.String())
}
