package testprofile

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Check tests a property on the same inputs each time, unless -rapid.seed asks
// for others. The seed repeats a failure, so no file is kept of one.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}

// Step is some ticks in one stack.
type Step struct {
	Ticks int
	Stack string
}

// Steps draws the life of a thread. Its stacks often recur, and their costs
// differ by orders of magnitude.
func Steps() *rapid.Generator[[]Step] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Step {
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 4).Draw(t, "names")
		leaf := rapid.SampledFrom([]string{"", "", ";waiting:team", ";waiting:lock", ";blocked"}).Draw(t, "leaf")
		return Step{rapid.IntRange(1, 5000).Draw(t, "ticks"), strings.Join(names, ";") + leaf}
	}), 1, 12)
}

// Play takes some steps.
func (t *Thread) Play(steps []Step) *Thread {
	for _, s := range steps {
		t.Do(s.Ticks, s.Stack)
	}
	return t
}

// Job draws up to six ranks of up to four threads, which overlap in any way.
func Job(t *rapid.T) []*Rank {
	ranks := make([]*Rank, rapid.IntRange(1, 6).Draw(t, "ranks"))
	traced := rapid.Bool().Draw(t, "traced")
	for i := range ranks {
		ranks[i] = NewRank(i)
		ranks[i].Traced = traced
		ranks[i].Process(0).Play(Steps().Draw(t, "main"))
		for range rapid.IntRange(0, 3).Draw(t, "threads") {
			ranks[i].Thread(rapid.IntRange(0, 5000).Draw(t, "start")).Play(Steps().Draw(t, "thread"))
		}
	}
	return ranks
}
