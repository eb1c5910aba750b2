package merge

// In a profile, a named region is two nodes before the address of the function that opened it:
// its name, and the call that opened it. In the tree it stands inside that function, among its
// loops and inlined calls. So its frame can be added only when the function's address is known.

import (
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// opening holds the regions that wait for the address of their function.
type opening struct {
	caller  *cct.Location
	regions []cct.Frame
	calls   []*cct.Location // one for each region, or for all but the last
}

// deferRegion takes in a node that is part of a region's record, and reports whether it was.
func deferRegion(from top, location *cct.Location) (top, bool) {
	o := opening{caller: from.location}
	if from.opening != nil {
		o = *from.opening
	}
	switch f := location.Frames[0]; {
	case f.Kind == cct.Region && f.Module == "" && !from.region:
		o.regions = append(slices.Clip(o.regions[:len(o.calls)]), f)
	case len(o.calls) < len(o.regions) && f.Kind == cct.Function:
		o.calls = append(slices.Clip(o.calls), location)
	default:
		return from, false
	}
	return top{location: &cct.Location{}, suffix: from.suffix, opening: &o}, true
}

// around returns a location with the regions among its frames. If the function that
// opened them has left the stack by a tail call, it is restored.
func (o *opening) around(at *cct.Location) *cct.Location {
	if len(o.calls) == 0 || at.Frames[0].Kind != cct.Function { // the middle of a deep stack is missing
		return at
	}
	whole := *at
	whole.Frames, whole.Aliases = nil, o.calls[0].Aliases
	var entered []cct.Frame
	for i, call := range o.calls {
		scope := call.Frames[:scopeOf(call, at)]
		if known := sharedFrames(entered, scope); known < len(scope) {
			whole.Frames, entered = append(whole.Frames, scope[known:]...), scope
		}
		region := o.regions[i]
		region.Module, region.Source = scope[0].Module, call.Position
		if len(scope) < len(call.Frames) {
			region.Source = call.Frames[len(scope)].Call
		}
		region.Call = region.Source
		whole.Frames = append(whole.Frames, region)
	}
	whole.Frames = append(whole.Frames, at.Frames[sharedFrames(entered, at.Frames):]...)
	return &whole
}

// scopeOf counts the frames of an opening call that hold the region: all its loops, and
// the inlined calls that the thread is still in. The others were helpers.
func scopeOf(call, at *cct.Location) int {
	scope, shared := 1, sharedFrames(call.Frames, at.Frames)
	for i, f := range call.Frames[1:] {
		if strings.HasPrefix(f.Name, "hpcimb_") || strings.HasPrefix(f.Name, "hpcimb::") {
			break
		}
		if f.Kind == cct.Loop || i+1 < shared {
			scope = i + 2
		}
	}
	return scope
}

func sharedFrames(a, b []cct.Frame) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
