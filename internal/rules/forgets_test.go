package rules_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// The merge classifies a stack from the last frame at which the rules forget.
func TestWhatIsForgottenDoesNotCount(t *testing.T) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	texts := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(rules.Classified))...)))
	testprofile.Check(t, func(t *rapid.T) {
		var stack []cct.Frame
		var marks cct.Marks
		for _, text := range rapid.SliceOfN(rapid.SampledFrom(texts), 1, 3).Draw(t, "stacks") {
			var more []cct.Frame
			more, marks = rules.WrittenStack(text)
			stack = slices.DeleteFunc(stack, func(f cct.Frame) bool { return f.Kind == cct.Syscall })
			stack = append(stack, more[rapid.IntRange(0, len(more)-1).Draw(t, "from"):]...)
		}
		first := 0
		for i := range stack {
			if ruleSet.Forgets(stack[first : i+1]) {
				first = i
			}
			require.Equal(t, ruleSet.Classify(stack[:i+1], marks), ruleSet.Classify(stack[first:i+1], marks),
				"up to frame %d", i)
		}
	})
}
