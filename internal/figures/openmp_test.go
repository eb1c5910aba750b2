package figures

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/figures/layout"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func TestChoosingALoop(t *testing.T) {
	ranks := []*testprofile.Rank{testprofile.NewRank(0), testprofile.NewRank(1)}
	for _, rank := range ranks {
		rank.Process(0).Do(10, "main;solve")
	}
	r := Request{Data: testprofile.Merge(t, merge.Options{}, ranks...)}
	r.Events = layout.NewEvents(r.Data)
	_, err := r.chunks(t.Context())
	require.ErrorContains(t, err, "hpcimb run --trace loops")
	_, err = r.graph(t.Context())
	require.ErrorContains(t, err, "hpcimb run --trace tasks")

	loop := func(rank, line int, function string) *loops.Loop {
		return &loops.Loop{Rank: rank, Name: function, Path: []string{"main", function}, File: "src/a.c", Line: line,
			Chunks: []loops.Chunk{{EndSeconds: 1}}}
	}
	r.Events.Loops = func() ([]*loops.Loop, error) {
		return []*loops.Loop{loop(1, 10, "solve"), loop(0, 20, "fill"), loop(0, 10, "solve")}, nil
	}
	for _, c := range []struct {
		context        string
		workers        []int
		name, subtitle string
	}{
		{"", nil, "a.c:10", "rank 1"},
		{"", []int{0}, "a.c:20", "rank 0"},
		{"fill", nil, "a.c:20", "rank 0"},
		{"a.c:10", []int{0}, "a.c:10", "rank 0"},
	} {
		r.Context, r.Workers = c.context, c.workers
		d, err := r.chunks(t.Context())
		require.NoError(t, err)
		assert.Contains(t, d.Title, c.name)
		assert.Contains(t, d.Subtitle, c.subtitle)
	}
	r.Context = "a.c:1"
	_, err = r.chunks(t.Context())
	require.EqualError(t, err, `no OpenMP loop was recorded in "a.c:1"; those that waste most are loop at a.c:20 in `+
		`fill, loop at a.c:10 in solve`)
}
