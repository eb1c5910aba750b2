package names

import "strings"

// Shorten does to a name from debug data what [Display] does to a symbol's: one
// that is too long for a line of a report loses its template arguments.
func Shorten(name string) string {
	if len(name) <= maxWithTemplates {
		return name
	}
	var short strings.Builder
	for depth := 0; name != "" && short.Len() < 1<<maxNameBits; {
		token := leadingToken(name)
		switch {
		case token == "<":
			depth++
		case token == ">" && depth > 0:
			depth--
		case depth == 0:
			short.WriteString(token)
		}
		name = name[len(token):]
	}
	return strings.TrimSpace(short.String())
}

// leadingToken returns the first byte of s, or all of an operator whose angles
// are not brackets.
func leadingToken(s string) string {
	if rest, ok := strings.CutPrefix(s, "operator"); ok {
		for _, operator := range []string{"<=>", "<<", ">>", "->", "<", ">"} {
			if strings.HasPrefix(rest, operator) {
				return s[:len("operator")+len(operator)]
			}
		}
	}
	if strings.HasPrefix(s, "->") {
		return "->"
	}
	return s[:1]
}
