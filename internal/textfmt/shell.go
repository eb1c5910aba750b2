package textfmt

import (
	"regexp"
	"strings"
)

// Word quotes s, if need be, so that a shell reads it as one word that no
// command takes for a flag.
func Word(s string) string {
	if strings.HasPrefix(s, "-") {
		s = "./" + s
	}
	if plain, _ := regexp.MatchString(`^[\w@%+=:,./-]+$`, s); plain {
		return s
	}
	return "'" + strings.ReplaceAll(Text(s), "'", `'\''`) + "'"
}
