package wording

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const absent = "before starting or after ending"

// interpreter matches the functions through which CPython runs a script, a thread or a call.
var interpreter = regexp.MustCompile(`^_?Py(_\w*Main|Eval_\w+|Run_\w+|Object_\w*[cC]all\w*)$`)

// Code names the code at the end of a path; a loop goes by its function too.
func Code(path []string) string {
	for i := len(path) - 1; i >= 0; i-- {
		if !textfmt.IsLoop(path[i]) {
			if i == len(path)-1 {
				return interpreter.ReplaceAllString(path[i], "Python code (in $0)")
			}
			return "loop in " + path[i]
		}
	}
	return strings.Join(path, " > ")
}

// Where says where such waiting happens or, of a dependency, on what.
func Where(r *blame.Report, w blame.Waiting) string {
	where := Place(r.Warnings, w.Path)
	for _, other := range r.OtherWaiting {
		if caller := LastCaller(w.Path, other.Path); caller != "" && other.Kind == w.Kind && site(other.Path) == where {
			where = "in " + caller + " > ... > " + Code(w.Path)
		}
	}
	if w.Kind == blame.Dependency {
		return "on " + strings.TrimPrefix(where, "in ")
	}
	return where
}

// Place says where a path is, after a verb such as "waits". It claims no absence that the input cannot show.
func Place(warnings []cct.Warning, path []string) string {
	if site(path) == absent && holdsNoWaiting(warnings) {
		return "in time that the input does not show"
	}
	return site(path)
}

// holdsNoWaiting reports whether the input lacks the time that workers wait, which
// then looks as if they were absent.
func holdsNoWaiting(warnings []cct.Warning) bool {
	return slices.ContainsFunc(warnings, func(w cct.Warning) bool {
		return w.Code == "cpu_only" || w.Code == cct.NoOrder
	})
}

// absences words the places that are no code.
var absences = map[string]string{
	"[no thread]":                       absent,
	"[idle thread]":                     "in the runtime's thread pool",
	"[no goroutine]":                    "in Go's scheduler, with no goroutine to run",
	"[uneven time slices]":              "while the last of equal goroutines use up their time slices",
	"[not started or already finished]": absent,
}

// site names a place by its last two frames that are no loops.
func site(path []string) string {
	path = textfmt.WithoutLoops(path)
	if len(path) == 1 && strings.HasPrefix(path[0], "[") {
		if words, ok := absences[path[0]]; ok {
			return words
		}
		return "in " + path[0]
	}
	return "in " + strings.Join(path[max(len(path)-2, 0):], " > ")
}

// LastCaller returns the innermost name on a path that another lacks, other than a loop's.
func LastCaller(path, other []string) string {
	for _, name := range slices.Backward(path) {
		if !textfmt.IsLoop(name) && !slices.Contains(other, name) {
			return name
		}
	}
	return ""
}
