package blame

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
)

//go:embed rules.txt
var builtinRules []byte

// Rules tell the user's code from libraries, and waiting from work. They may be
// used concurrently. docs/rules.md describes how they are written.
type Rules struct {
	libraries []libraryRule
	enclosing []string
	rules     []rule
	frames    sync.Map // cct.Frame without its call site -> string, the library
}

// RuleFile is the name and contents of a site's own rules.
type RuleFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

type condition struct {
	subject string
	pattern *regexp.Regexp
	matches sync.Map // string -> bool
}

func (c *condition) fits(text string) bool {
	if known, ok := c.matches.Load(text); ok {
		return known.(bool)
	}
	fits := c.pattern.MatchString(text)
	c.matches.Store(text, fits)
	return fits
}

type libraryRule struct {
	name       string
	conditions []*condition
}

type rule struct {
	state      cct.State
	conditions []*condition
	source     string // file and line
	text       string
}

// NewRules returns the built-in rules, preceded by those of the given files. An
// error names the file and the line.
func NewRules(files ...RuleFile) (*Rules, error) {
	r := &Rules{}
	for _, file := range append(slices.Clone(files), RuleFile{"built-in rules", string(builtinRules)}) {
		text, err := plainText(file.Text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		for i, line := range strings.Split(text, "\n") {
			source := fmt.Sprintf("%s, line %d", file.Name, i+1)
			if err := r.parse(line, source); err != nil {
				return nil, fmt.Errorf("%s: %w", source, err)
			}
		}
	}
	return r, nil
}

// plainText undoes what editors add: a byte-order mark, and other line endings.
func plainText(text string) (string, error) {
	if strings.Contains(text, "\x00") {
		return "", fmt.Errorf("it is not UTF-8 text; save it as that, not as UTF-16")
	}
	return strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text), nil
}

func (r *Rules) parse(line, source string) error {
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		words = words[:comment]
	}
	switch {
	case len(words) == 0:
		return nil
	case words[0] == "encloses":
		r.enclosing = append(r.enclosing, words[1:]...)
		return nil
	case words[0] == "library":
		if len(words) < 3 || strings.Contains(words[1], "=") {
			return fmt.Errorf("a library needs a name and a condition, as in `library mine module=libmine.*`")
		}
		conditions, err := parseConditions(words[2:], "module", "name", "symbol", "file")
		r.libraries = append(r.libraries, libraryRule{words[1], conditions})
		return err
	}
	state, err := parseState(words[0])
	if err != nil {
		return err
	}
	if len(words) == 1 {
		return fmt.Errorf("the rule has no condition; add one, as in `%s name=my_spin_wait`", words[0])
	}
	conditions, err := parseConditions(words[1:], "name", "under", "module", "in", "leaf-in", "start-in", "syscall", "at")
	r.rules = append(r.rules, rule{state, conditions, source, strings.Join(words, " ")})
	return err
}

func parseState(word string) (cct.State, error) {
	if word == string(cct.Waiting) {
		return cct.WaitThread, nil
	}
	names := []string{"library", "encloses", string(cct.Waiting)}
	for state := range cct.NumStates {
		if state == cct.Absent {
			continue
		}
		if state.String() == word {
			return state, nil
		}
		names = append(names, state.String())
	}
	return 0, fmt.Errorf("%q is no activity; start the line with one of %s", word, strings.Join(names, ", "))
}

func parseConditions(words []string, subjects ...string) ([]*condition, error) {
	var conditions []*condition
	for _, word := range words {
		subject, pattern, _ := strings.Cut(word, "=")
		if !slices.Contains(subjects, subject) || pattern == "" {
			return nil, fmt.Errorf(`%q is no condition; write SUBJECT=PATTERN without spaces (\s matches one), with one of %s`,
				word, strings.Join(subjects, ", "))
		}
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("the pattern of %s is no regular expression: %w", subject, err)
		}
		conditions = append(conditions, &condition{subject: subject, pattern: regexp.MustCompile("^(?:" + pattern + ")$")})
	}
	return conditions, nil
}
