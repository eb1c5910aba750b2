package blame

import (
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

func isRegion(f cct.Frame) bool { return f.Kind == cct.Region }

// withoutRegions hides named regions from the rules: a name is no evidence of what a thread does.
func withoutRegions(stack []cct.Frame) []cct.Frame {
	if !slices.ContainsFunc(stack, isRegion) {
		return stack
	}
	return slices.DeleteFunc(slices.Clone(stack), isRegion)
}

// labels reports whether a region is a better name for some code in it than that
// has: a lambda or a functor is known by the label that it was given.
func labels(region, code cct.Frame) bool {
	return isRegion(region) && !isRegion(code) && strings.Contains(code.Name, "operator()")
}
