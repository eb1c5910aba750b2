package textfmt

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	region    = regexp.MustCompile(`parallel (region in .*?) at \S+:\d+`)
	namespace = regexp.MustCompile(`(?:\.\.\.)?(?:\(anonymous namespace\)|\w+(?:<\.\.\.>)?)::(\w+(?:<\.\.\.>)?::)`)
)

// ShortName is like [Shorten], for a name of code, a path of them, or a phrase with
// one. It gives up first what tells least: the arguments of templates, the outer
// callers, a parallel region's line, and the outer namespaces.
func ShortName(name string, width int) string {
	for _, step := range []func(string) string{withoutArguments, withoutCaller, withoutRegionLine, withoutNamespace} {
		for before := ""; utf8.RuneCountInString(name) > width && name != before; {
			before, name = name, step(name)
		}
	}
	return Shorten(name, width)
}

func withoutCaller(path string) string {
	const lead = ellipsis + " > "
	if _, rest, ok := strings.Cut(strings.TrimPrefix(path, lead), " > "); ok {
		return lead + rest
	}
	return path
}

func withoutRegionLine(name string) string { return region.ReplaceAllString(name, "$1") }

func withoutNamespace(name string) string {
	at := namespace.FindStringSubmatchIndex(name)
	if at == nil {
		return name
	}
	return name[:at[0]] + ellipsis + name[at[2]:]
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
