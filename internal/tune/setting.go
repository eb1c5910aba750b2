package tune

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Setting gives the values of those knobs that differ from the baseline, by name.
type Setting map[string]string

// key is equal for equal settings, and "" for the baseline.
func (s Setting) key() string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		key.WriteString(name + "=" + strconv.Quote(s[name]))
	}
	return key.String()
}

// String gives the setting as a shell would read it.
func (s Setting) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		words = append(words, name+"="+quote(s[name]))
	}
	return strings.Join(words, " ")
}

func (s Setting) without(name string) Setting {
	s = maps.Clone(s)
	delete(s, name)
	return s
}

// value returns what a knob is set to, if anything.
func (s Setting) value(k Knob) (string, bool) {
	if value, ok := s[k.Name]; ok || k.Baseline == nil {
		return value, ok
	}
	return *k.Baseline, true
}

// placeholder matches {NAME}, and the two forms that are none: the shell's ${NAME}, and {{NAME}}.
var placeholder = regexp.MustCompile(`\$\{\w+\}|\{\{[A-Za-z_]\w*\}\}|\{[A-Za-z_]\w*\}`)

// substitute replaces each {NAME}. A word that was nothing else, and is now empty, is left out.
func substitute(command []string, value func(name string) string) (words []string) {
	for i, word := range command {
		filled := placeholder.ReplaceAllStringFunc(word, func(match string) string {
			switch inner := match[1 : len(match)-1]; {
			case match[0] == '$':
				return match
			case inner[0] == '{':
				return inner
			default:
				return value(inner)
			}
		})
		if filled != "" || word == "" || i == 0 {
			words = append(words, filled)
		}
	}
	return words
}

// quote makes a shell read s as one word. Unlike a path, it may be a flag or have any character.
func quote(s string) string {
	if textfmt.Text(s) != s {
		quoted := strconv.Quote(s)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	rest := strings.TrimLeft(s, "-")
	if rest == "" && s != "" {
		return s
	}
	return s[:len(s)-len(rest)] + textfmt.Word(rest)
}

// CommandLine gives a command as a shell would read it.
func CommandLine(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = quote(word)
	}
	return strings.Join(words, " ")
}
