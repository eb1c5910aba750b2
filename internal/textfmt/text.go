package textfmt

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ellipsis marks what was left out. It is ASCII, as batch logs often must be.
const ellipsis = "..."

// Text makes a symbol name or path safe for a terminal. Control characters,
// invisible formatting such as bidi controls, and invalid UTF-8 become escapes
// as in Go: \n, \x1b, \u202e. All else stays, backslashes too, so applying Text
// twice changes nothing more.
func Text(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case unicode.IsGraphic(r):
			out.WriteString(s[:size])
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		s = s[size:]
	}
	return out.String()
}

// Shorten returns s if it has at most width runes, and otherwise exactly width
// runes: its two ends around "...". Apply [Text] first, as that can lengthen s.
func Shorten(s string, width int) string {
	if utf8.RuneCountInString(s) <= width {
		return s
	}
	if width <= len(ellipsis) {
		return ellipsis[:max(width, 0)]
	}
	runes := []rune(s)
	tail := (width - len(ellipsis)) / 2
	head := width - len(ellipsis) - tail
	return string(runes[:head]) + ellipsis + string(runes[len(runes)-tail:])
}

// Cell keeps a spreadsheet from running a text as a formula. Apply Text first.
func Cell(s string) string {
	if strings.IndexAny(strings.TrimLeft(s, " "), "=+-@") == 0 {
		return "'" + s
	}
	return s
}
