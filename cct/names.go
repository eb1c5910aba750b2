package cct

// The names of code that has none of its own. They are for people: logic asks a frame's Kind and Unnamed.

import (
	"fmt"
	"path"
	"strings"
)

const loopPrefix, offsetMark = "loop at ", "+0x"

// LoopName names the loop at a place, as in "loop at sort.c:41".
func LoopName(place string) string { return loopPrefix + place }

// UnnamedFunction returns the frame of the code at an offset in a binary, as in "libfoo.so.1+0x1a40".
func UnnamedFunction(module string, offset uint64) Frame {
	return Frame{Kind: Function, Unnamed: true, Name: fmt.Sprintf("%s+%#x", path.Base(module), offset), Module: module}
}

// ParseFrame is for readers of files that hold nothing of a frame but its name. It knows those of [LoopName].
func ParseFrame(name string) Frame {
	if strings.HasPrefix(name, loopPrefix) {
		return Frame{Kind: Loop, Name: name}
	}
	return Frame{Kind: Function, Name: name}
}

// SpellsAddress is for readers of files that do not say which frames are unnamed. Such a name is an offset in the
// frame's binary or, if it has none, in something with a dot, as a library's name has; "solve+0x1a" names a function.
func SpellsAddress(f Frame) bool {
	binary := path.Base(f.Module) // "." for none
	return strings.Contains(f.Name, offsetMark) && strings.Contains(f.Name, binary)
}

// ParsePath makes frames of the names in a report, which hold offsets only for unnamed code.
func ParsePath(names []string) Path {
	frames := make(Path, len(names))
	for i, name := range names {
		frames[i] = ParseFrame(name)
		frames[i].Unnamed = strings.Contains(name, offsetMark)
	}
	return frames
}
