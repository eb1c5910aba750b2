package textfmt

// The names of code that has none of its own. Paths in verdicts and in other tools'
// formats hold names alone, so these are made and recognised only here.

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const loopPrefix = "loop at "

// Loop names the loop at a place, as in "loop at sort.c:41".
func Loop(place string) string { return loopPrefix + place }

// IsLoop reports whether a name is one that [Loop] gives.
func IsLoop(name string) bool { return strings.HasPrefix(name, loopPrefix) }

// WithoutLoops returns a copy of a path with its functions alone.
func WithoutLoops(names []string) []string { return slices.DeleteFunc(slices.Clone(names), IsLoop) }

// Address names code by its offset in a binary, as in "libfoo.so.1+0x1a40".
func Address(module string, offset uint64) string {
	return fmt.Sprintf("%s+%#x", path.Base(module), offset)
}

// HasAddress reports whether a name is or holds one that [Address] gives.
func HasAddress(name string) bool { return strings.Contains(name, "+0x") }
