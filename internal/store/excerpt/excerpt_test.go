package excerpt

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func numbered(lines int) string {
	var text strings.Builder
	for n := 1; n <= lines; n++ {
		fmt.Fprintf(&text, "line %d\r\n", n)
	}
	return text.String()
}

func TestCollect(t *testing.T) {
	dir := t.TempDir()
	file, copied, binary := filepath.Join(dir, "a.c"), filepath.Join(dir, "copy.c"), filepath.Join(dir, "app")
	for _, path := range []string{file, copied, binary} {
		require.NoError(t, os.WriteFile(path, []byte(numbered(40)), 0o666))
	}
	rank := tp.NewRank(0)
	at := func(name string, line int) cct.ContextID {
		return rank.Named(0,
			cct.Frame{Kind: cct.Function, Name: name, Module: binary, Source: cct.Position{File: file, Line: line}})
	}
	rank.Process(0).In(10000, at("hot", 38)).In(1, at("cold", 10))
	data := tp.Merge(t, merge.Options{}, rank)
	collect := func(path string) (Sources, []Stale) {
		sources, stale, err := Collect(data, nil, func(string) string { return path })
		require.NoError(t, err)
		return sources, stale
	}

	sources, stale := collect(file)
	assert.Empty(t, stale)
	assert.Equal(t, []int{33, 34, 35, 36, 37, 38, 39, 40}, slices.Sorted(maps.Keys(sources[file])))
	assert.Equal(t, "line 38", sources[file][38])

	sources, stale = collect(filepath.Join(dir, "missing.c"))
	assert.Empty(t, sources)
	assert.Empty(t, stale)

	built := time.Now().Add(-time.Hour)
	require.NoError(t, os.Chtimes(binary, built, built))
	sources, stale = collect(file)
	assert.Empty(t, sources)
	assert.Equal(t, []Stale{{file, binary}}, stale)

	sources, stale = collect(copied)
	assert.Equal(t, "line 38", sources[file][38], "the time of a copy tells nothing")
	assert.Empty(t, stale)
}

func TestQuoteGivesTheStartAndTheHottestLine(t *testing.T) {
	sources := Sources{"a.c": pick(numbered(40), []int{10, 20, 30})}
	for hot, want := range map[int][]int{0: {10, 11}, 13: {10, 11, 12, 13, 14}, 30: {10, 29, 30, 31}} {
		var got []int
		for _, l := range sources.Quote("a.c", 10, hot) {
			assert.Equal(t, fmt.Sprint("line ", l.Line), l.Text)
			got = append(got, l.Line)
		}
		assert.Equal(t, want, got, hot)
	}
}
