package cct

// The names of code that has none of its own. They are for people: logic asks a frame's Kind and Unnamed.

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

const loopPrefix = "loop at "

// LoopName names the loop at a place, as in "loop at sort.c:41".
func LoopName(place string) string { return loopPrefix + place }

// UnnamedFunction returns the frame of the code at an offset in a binary, as in "libfoo.so.1+0x1a40".
func UnnamedFunction(module string, offset uint64) Frame {
	return Frame{Kind: Function, Unnamed: true, Name: fmt.Sprintf("%s+%#x", path.Base(module), offset), Module: module}
}

var address = regexp.MustCompile(`(^|\+)0x[0-9a-f]+$`)

// ParseFrame is for readers of files that hold nothing of a frame but its name. It knows the names that
// [LoopName] and [UnnamedFunction] make, and a bare address.
func ParseFrame(name string) Frame {
	f := Frame{Kind: Function, Name: name, Unnamed: strings.Contains(name, "0x") && address.MatchString(name)}
	if strings.HasPrefix(name, loopPrefix) {
		f.Kind = Loop
	}
	return f
}

// ParsePath is [ParseFrame] for each of some names.
func ParsePath(names []string) Path {
	frames := make(Path, len(names))
	for i, name := range names {
		frames[i] = ParseFrame(name)
	}
	return frames
}
