// Package query turns what users type into contexts, workers and times. Its subpackages answer questions
// about those: derived metrics, the rows of the views, and timelines.
package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const maxCandidates = 8

func isID(name string) bool {
	_, err := strconv.ParseUint(name, 10, 64)
	return err == nil
}

// Everywhere reads a name as [SubjectOf] does, but takes one piece of code on all its paths.
// A name that fits different functions is still ambiguous.
func Everywhere(tree *cct.Tree, name string) ([]cct.ContextID, error) {
	return find(tree, name, true)
}

func find(tree *cct.Tree, name string, allPaths bool) ([]cct.ContextID, error) {
	if id, err := strconv.ParseUint(name, 10, 64); err == nil {
		if id >= uint64(tree.Len()) {
			return nil, fmt.Errorf("there is no context %d: the ids of this result end at %d; take one from its report",
				id, tree.Len()-1)
		}
		return []cct.ContextID{cct.ContextID(id)}, nil
	}
	byPath := map[string][]cct.ContextID{}
	for _, matches := range matchers(tree, name) {
		within := make([]bool, tree.Len())
		for id := cct.ContextID(1); int(id) < tree.Len(); id++ {
			within[id] = within[tree.Parent(id)]
			if !within[id] && matches(id) {
				path := Path(tree, id)
				within[id], byPath[path] = true, append(byPath[path], id)
			}
		}
		if len(byPath) > 0 {
			break
		}
	}
	paths := slices.Sorted(maps.Keys(byPath))
	switch len(paths) {
	case 0:
		return nil, unknown(tree, name)
	case 1:
		return byPath[paths[0]], nil
	}
	all := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(byPath))...)))
	if allPaths && !slices.ContainsFunc(all, func(id cct.ContextID) bool {
		return tree.Frame(id).Name != tree.Frame(all[0]).Name
	}) {
		return all, nil
	}
	var list strings.Builder
	for _, path := range paths[:min(len(paths), maxCandidates)] {
		fmt.Fprintf(&list, "\n  %6d  %s", byPath[path][0], textfmt.Shorten(textfmt.Text(path), 110))
	}
	if more := len(paths) - maxCandidates; more > 0 {
		fmt.Fprintf(&list, "\n  and %d more", more)
	}
	return nil, fmt.Errorf("%q is ambiguous; give one of these ids, or write caller/callee:%s", name, &list)
}

// Path names a context by its callers, from main if that is one of them.
func Path(tree *cct.Tree, id cct.ContextID) string {
	var names []string
	for _, f := range tree.Path(id) {
		if rules.Is(f, rules.Main) {
			names = nil
		}
		names = append(names, f.Name)
	}
	return strings.Join(names, " > ")
}

// matchers lists the ways to read a name, the strictest first.
func matchers(tree *cct.Tree, name string) []func(cct.ContextID) bool {
	exact := func(f cct.Frame, name string) bool { return name != "" && (f.Name == name || f.Symbol == name) }
	unqualified := func(f cct.Frame, name string) bool { return exact(f, name) || strings.HasSuffix(f.Name, "::"+name) }
	callers := strings.Split(name, "/")
	list := []func(cct.ContextID) bool{
		func(id cct.ContextID) bool {
			return tree.Frame(id).Kind != cct.Statement && exact(tree.Frame(id), name)
		},
		func(id cct.ContextID) bool { return endsIn(tree, id, callers, exact) },
		func(id cct.ContextID) bool { return endsIn(tree, id, callers, unqualified) },
	}
	colon := strings.LastIndexByte(name, ':')
	if line, err := strconv.Atoi(name[colon+1:]); err == nil && colon > 0 {
		at := func(p cct.Position) bool {
			return p.Line == line && strings.HasSuffix("/"+p.File, "/"+strings.TrimPrefix(name[:colon], "/"))
		}
		list = append(list, func(id cct.ContextID) bool { return at(tree.Frame(id).Source) || at(tree.Frame(id).Call) })
	}
	return list
}

// endsIn matches the last frames of a context, passing over loops between them.
func endsIn(tree *cct.Tree, id cct.ContextID, names []string, is func(cct.Frame, string) bool) bool {
	for i := len(names) - 1; i >= 0; id = tree.Parent(id) {
		switch f := tree.Frame(id); {
		case id == 0 || f.Kind == cct.Statement:
			return false
		case is(f, names[i]):
			i--
		case f.Kind != cct.Loop && f.Kind != cct.Region || i == len(names)-1:
			return false
		}
	}
	return true
}

func unknown(tree *cct.Tree, name string) error {
	wanted := strings.ToLower(name[strings.LastIndexByte(name, '/')+1:])
	distances := map[string]int{}
	for id := cct.ContextID(1); int(id) < tree.Len(); id++ {
		f := tree.Frame(id)
		if _, seen := distances[f.Name]; seen || f.Kind == cct.Statement {
			continue
		}
		lower := strings.ToLower(f.Name)
		distances[f.Name] = min(distance(wanted, lower), distance(wanted, lower[strings.LastIndexByte(lower, ':')+1:]))
		if strings.Contains(lower, wanted) {
			distances[f.Name] = min(distances[f.Name], 1)
		}
	}
	maps.DeleteFunc(distances, func(_ string, d int) bool { return d > 1+len(wanted)/4 })
	near := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	if len(near) == 0 {
		return fmt.Errorf("no context is named %q; it may be inlined or too brief to be sampled, "+
			"and `hpcimb report --view flat --top 0` lists all", name)
	}
	return fmt.Errorf("no context is named %q; did you mean %s?", name,
		textfmt.Text(strings.Join(near[:min(len(near), 3)], " or ")))
}

// distance counts the insertions, deletions and changes that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j+1]+1, row[j]+1)
		}
	}
	return row[len(b)]
}
