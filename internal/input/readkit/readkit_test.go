package readkit

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

func TestWorkersFromNames(t *testing.T) {
	for _, c := range []struct {
		names, pattern string
		want           []Worker
		assumed        bool
	}{
		{names: "app-v2.rank10.prof app-v2.rank9.prof", want: []Worker{{10, 0}, {9, 0}}},
		{names: "n1.rank0.77.prof n2.rank1.12.prof", want: []Worker{{0, 0}, {1, 0}}},
		{names: "run7/x86_64.000.folded run7/x86_64.010.folded.gz", want: []Worker{{0, 0}, {10, 0}}},
		{names: "rank4/0/cpu.pprof rank4/1/cpu.pprof", want: []Worker{{0, 0}, {1, 0}}},
		{names: "3/cpu.3.pprof 4/cpu.4.pprof", want: []Worker{{3, 0}, {4, 0}}},
		{names: "rank0.thread1 rank0.thread0 rank1.thread0", want: []Worker{{0, 1}, {0, 0}, {1, 0}}},
		{names: "thread-0.txt thread-3.txt", want: []Worker{{0, 0}, {0, 3}}},
		{names: "perf.10001.folded perf.9999.folded", want: []Worker{{1, 0}, {0, 0}}, assumed: true},
		{names: "rank-4000.prof rank-4001.prof", want: []Worker{{4000, 0}, {4001, 0}}},
		{names: "cpu-2024.pprof", want: []Worker{{0, 0}}},
		{names: "n1.5.prof n2.6.prof", pattern: `\.(\d+)\.`, want: []Worker{{5, 0}, {6, 0}}},
		{names: "t1r0 t0r2", pattern: `t(?P<thread>\d+)r(\d+)`, want: []Worker{{0, 1}, {2, 0}}},
		{names: "9/1/cpu 9/2/cpu", pattern: `(?P<rank>\d+)/`, want: []Worker{{1, 0}, {2, 0}}},
	} {
		got, warnings, err := Workers(strings.Fields(c.names), c.pattern)
		require.NoError(t, err, c.names)
		assert.Equal(t, c.want, got, c.names)
		assert.Equal(t, c.assumed, len(warnings) > 0, c.names)
	}
}

func TestUnclearNamesAskForAPattern(t *testing.T) {
	for _, c := range [][2]string{
		{"n1.5.prof n2.6.prof"}, {"a.prof b.prof"}, {"cpu.prof cpu.prof_12"}, {"a/rank1 b/rank1"}, {"p1 p01 p2"},
		{"rank99999999999999999999"}, {"a1", `\d+`}, {"a1", `(`}, {"a1 b", `(\d+)`}, {"a1", `(a)`},
	} {
		_, _, err := Workers(strings.Fields(c[0]), c[1])
		assert.ErrorContains(t, err, "--rank-pattern", c)
	}
}

func TestBuilderRefusesBeyondTheLimits(t *testing.T) {
	nest := func(b *Builder, depth int) (node cct.ContextID) {
		for range depth {
			node = b.Child(node, b.Frame(Function("f")))
		}
		return node
	}
	for want, fill := range map[string]func(*Builder){
		"":         func(b *Builder) { b.Thread(0).Add(nest(b, cct.MaxDepth), MaxCost) },
		"deeper":   func(b *Builder) { nest(b, cct.MaxDepth+1) },
		"a name":   func(b *Builder) { b.Frame(Function(strings.Repeat("x", cct.MaxName+1))) },
		"negative": func(b *Builder) { b.Thread(0).Add(0, -1) },
		"add up":   func(b *Builder) { b.Thread(0).Add(0, MaxCost); b.Thread(0).Add(0, 1) },
	} {
		b := NewBuilder(0, time.Millisecond)
		fill(b)
		if _, err := b.Finish(); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
			assert.True(t, IsFatal(err))
		}
	}
}

func TestFunctionDemangles(t *testing.T) {
	assert.Equal(t, cct.Frame{Kind: cct.Function, Name: "Verlet::run", Symbol: "_ZN6Verlet3runEi"},
		Function("_ZN6Verlet3runEi"))
	assert.Equal(t, "_Zebra", Function("_Zebra").Name)
}
