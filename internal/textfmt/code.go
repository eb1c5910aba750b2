package textfmt

// The names of code that has none of its own. Paths in verdicts and in other tools'
// formats hold names alone, so these are made and recognised only here.

import (
	"slices"
	"strings"
)

const loopPrefix = "loop at "

// IsLoop reports whether a name is one that [Loop] gives.
func IsLoop(name string) bool { return strings.HasPrefix(name, loopPrefix) }

// WithoutLoops returns a copy of a path with its functions alone.
func WithoutLoops(names []string) []string { return slices.DeleteFunc(slices.Clone(names), IsLoop) }

// HasAddress reports whether a name is or holds one that [Address] gives.
func HasAddress(name string) bool { return strings.Contains(name, "+0x") }
