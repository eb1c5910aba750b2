package query

import (
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/metrics"
)

// Subject is the code that a picture is about.
type Subject struct {
	Name, Path string
	Contexts   []cct.ContextID // by which it is entered; never empty
	Finding    *blame.Finding  // nil if it is none
	// members, unless nil, are all the contexts of a row that was named by its id.
	// They leave out what a runtime calls back, as the row does.
	members []cct.ContextID
}

// Whole reports whether the subject is the whole program.
func (s Subject) Whole() bool { return s.Contexts[0] == 0 }

// SubjectOf finds what a name stands for: a function, a caller/callee suffix, a
// file:line, or an id. That is one piece of code on one path of callers, but
// several contexts if it is called from several lines. None contains another.
// An id stands for its finding, or else for its row of the top-down view under
// the rules. No name stands for the top finding, or else the whole program.
func SubjectOf(tree *cct.Tree, ruleSet *rules.Rules, report *blame.Report, name string) (s Subject, err error) {
	s.Contexts = []cct.ContextID{0}
	if name != "" {
		s.Contexts, err = find(tree, name, false)
		if err != nil {
			return s, err
		}
	} else if len(report.Findings) > 0 {
		s.Contexts[0] = report.Findings[0].Context
	}
	for i := range report.Findings {
		found, ok := FindingSubject(tree, &report.Findings[i])
		if ok && found.Finding.Context == s.Contexts[0] && !found.Whole() {
			return found, nil
		}
	}
	id := s.Contexts[0]
	if s.Whole() || int(id) >= tree.Len() {
		return Subject{Name: report.Program, Path: "the whole program", Contexts: []cct.ContextID{0}}, nil
	}
	if isID(name) {
		s.Contexts, s.members, err = views.Joined(tree, ruleSet, id)
	}
	s.Name, s.Path = withFunction(tree, id, tree.Frame(id).Name), Path(tree, id)
	return s, err
}

// FindingSubject fails for a finding that does not fit the tree, as in a damaged database.
func FindingSubject(tree *cct.Tree, f *blame.Finding) (Subject, bool) {
	if len(f.Path) == 0 || len(f.Contexts) == 0 || int(slices.Max(f.Contexts)) >= tree.Len() {
		return Subject{}, false
	}
	name := withFunction(tree, f.Contexts[0], f.Path[len(f.Path)-1])
	if len(f.Parts) > 1 {
		name += " and more"
	}
	return Subject{Name: name, Path: strings.Join(f.Path, " > "), Contexts: f.Contexts, Finding: f}, true
}

// withFunction adds its function to the name of a loop, which says little alone.
func withFunction(tree *cct.Tree, id cct.ContextID, name string) string {
	if tree.Frame(id).Kind != cct.Loop {
		return name
	}
	for tree.Frame(id).Kind == cct.Loop {
		id = tree.Parent(id)
	}
	return tree.Frame(id).Name + " (" + name + ")"
}

// Across returns the subject's inclusive costs on each worker.
func (s Subject) Across(data metrics.Data) (*metrics.Table, error) {
	if s.members != nil {
		return metrics.Across(data, s.members, false)
	}
	return metrics.Across(data, s.Contexts, true)
}
