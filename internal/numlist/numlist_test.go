package numlist

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLists(t *testing.T) {
	const limit = 12
	for text, want := range map[string][]int{
		"0": {0}, "2-4, 8": {2, 3, 4, 8}, "1-9:4": {1, 5, 9}, "3-3": {3}, "10-999999999": {10, 11}, "12": nil,
	} {
		list, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, slices.Collect(list.Below(limit)), text)
		for n := range limit {
			assert.Equal(t, slices.Contains(want, n), list.Contains(n), "%d in %s", n, text)
		}
	}
}

func TestBadLists(t *testing.T) {
	for _, text := range []string{"", "1,", "-1", "4-2", "0-8:0", "3:2", "a", "1-", "1234567890"} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, "is no range", text)
	}
}
