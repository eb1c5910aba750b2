package report

import (
	"strings"

	"github.com/hpcimb/hpcimb/internal/human"
)

// shortName fits a name to a width, giving up first what tells least: the
// arguments of templates, then the outer namespaces.
func shortName(name string, width int) string {
	if length(name) > width {
		name = withoutArguments(name)
	}
	for rest := name; length(name) > width && strings.Count(rest, "::") > 1; name = "..." + rest {
		_, rest, _ = strings.Cut(rest, "::")
	}
	return human.Shorten(name, width)
}

// withoutArguments empties the angle brackets of a name, if they pair up.
func withoutArguments(name string) string {
	var short strings.Builder
	depth := 0
	for _, r := range name {
		switch {
		case r == '<':
			depth++
		case r == '>' && depth == 1:
			depth = 0
			short.WriteString("<...>")
		case r == '>' && depth > 0:
			depth--
		case depth == 0:
			short.WriteRune(r)
		}
	}
	if depth > 0 {
		return name
	}
	return short.String()
}
