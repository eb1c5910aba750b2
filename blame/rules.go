package blame

import "github.com/hpcimb/hpcimb/internal/rules"

// Rules tell the user's code from libraries, and waiting from work. They may be
// used concurrently. docs/reference.md describes how they are written.
type Rules = rules.Rules

// RuleFile is the name and contents of a site's own rules.
type RuleFile = rules.File

// NewRules returns the built-in rules, preceded by those of the given files. An
// error names the file and the line.
func NewRules(files ...RuleFile) (*Rules, error) { return rules.New(files...) }
