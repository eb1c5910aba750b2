package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
)

func TestWorkers(t *testing.T) {
	all := []cct.Worker{{Host: "a"}, {Thread: 1, Host: "a"}, {Rank: 2, Host: "b.site"},
		{Rank: 2, Thread: 1, Host: "b.site"}}
	for text, want := range map[string][]int{
		"*": {0, 1, 2, 3}, "2": {2, 3}, "0-1": {0, 1}, "*.1": {1, 3}, "2.0": {2}, "0.*": {0, 1}, "host:b.site": {2, 3},
	} {
		got, err := parseWorkers(all, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{"1": "names none", "host:c": "names none", "x": "is no range",
		"0.": "is no range"} {
		_, err := parseWorkers(all, text)
		assert.ErrorContains(t, err, want, text)
	}

	threads, err := parseWorkers(all[:2], "1")
	require.NoError(t, err)
	assert.Equal(t, []int{1}, threads, "with one rank, numbers are threads")

	group, err := parseGroup(all, "ocean=2")
	require.NoError(t, err)
	assert.Equal(t, blame.Group{Name: "ocean", Workers: []int{2, 3}}, group)
}

func FuzzWorkers(f *testing.F) {
	for _, seed := range []string{"0", "0-1,3", "1.0", "*.1", "0.0-1", "9999999999999999999", ""} {
		f.Add(seed)
	}
	all := []cct.Worker{{}, {Thread: 1}, {Rank: 1}, {Rank: 3}}
	f.Fuzz(func(t *testing.T, text string) {
		if chosen, err := parseWorkers(all, text); err == nil && chosen != nil {
			require.IsIncreasing(t, chosen)
			require.Less(t, chosen[len(chosen)-1], len(all))
		}
	})
}
