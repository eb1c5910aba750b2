package query

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

func add(tree *cct.Tree, id cct.ContextID, stack string) cct.ContextID {
	for _, f := range tp.Frames(stack) {
		id = tree.Child(id, f)
	}
	return id
}

func TestContexts(t *testing.T) {
	at := func(line int) cct.Position { return cct.Position{File: "/src/pair.cpp", Line: line} }
	tree := cct.NewTree()
	main := add(tree, 0, "_start;main")
	compute := tree.Child(main,
		cct.Frame{Kind: cct.Function, Name: "Pair::compute", Symbol: "_ZN4Pair7computeEv", Source: at(70)})
	loop := tree.Child(compute, cct.Frame{Kind: cct.Loop, Name: "loop at pair.cpp:77", Source: at(77)})
	line := tree.Child(loop, cct.Frame{Kind: cct.Statement, Name: "pair.cpp:78", Source: at(78)})
	first := tree.Child(loop, cct.Frame{Kind: cct.Function, Name: "force", Call: at(80)})
	second := tree.Child(loop, cct.Frame{Kind: cct.Function, Name: "force", Call: at(81)})
	tree.Child(loop, cct.Frame{Kind: cct.Statement, Name: "pair.cpp:81", Source: at(81)})
	inner, outer := add(tree, loop, "exp"), add(tree, main, "setup;exp")
	sort := add(tree, main, "sort")
	add(tree, sort, "sort;sort")
	divide := add(tree, main, "Vec::operator/")
	add(tree, main, "Other::setup")

	for name, want := range map[string][]cct.ContextID{
		"Pair::compute": {compute}, "compute": {compute}, "_ZN4Pair7computeEv": {compute},
		"force": {first, second}, "sort": {sort}, "Vec::operator/": {divide}, "setup": {tree.Parent(outer)},
		"setup/exp": {outer}, "compute/exp": {inner}, "main/Pair::compute/exp": {inner},
		"loop at pair.cpp:77": {loop}, "compute/loop at pair.cpp:77": {loop},
		"pair.cpp:70": {compute}, "pair.cpp:77": {loop}, "src/pair.cpp:78": {line}, "/src/pair.cpp:80": {first},
		"0": {0}, fmt.Sprint(second): {second, first}, fmt.Sprint(line): {line},
	} {
		got, err := contexts(t, tree, name)
		assert.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}

	for name, want := range map[string]string{
		"exp": fmt.Sprintf("\"exp\" is ambiguous; give one of these ids, or write caller/callee:\n"+
			"  %6d  main > Pair::compute > loop at pair.cpp:77 > exp\n  %6d  main > setup > exp", inner, outer),
		"pair.cpp:81": "ambiguous", // the line's own time is not passed off as that of its call
		"999":         "there is no context 999",
		"compote":     "did you mean Pair::compute?",
		"FORCE":       "did you mean force?",
		"main/force":  "no context is named",
		"setup/":      "no context is named",
		"air.cpp:78":  "no context is named",
		"zzzzzz":      "--top 0` lists all",
	} {
		_, err := contexts(t, tree, name)
		assert.ErrorContains(t, err, want, name)
	}
}

func TestALongListOfCandidatesIsCut(t *testing.T) {
	tree := cct.NewTree()
	for i := range maxCandidates + 3 {
		add(tree, 0, fmt.Sprintf("caller\x1b%d;leaf", i))
	}
	_, err := contexts(t, tree, "leaf")
	require.ErrorContains(t, err, "and 3 more")
	assert.NotContains(t, err.Error(), "\x1b")
}

func TestEverywhereTakesAllPathsToOneFunction(t *testing.T) {
	tree := cct.NewTree()
	first, second := add(tree, 0, "main;A::solve"), add(tree, 0, "routine;A::solve")
	add(tree, 0, "main;B::solve")
	got, err := Everywhere(tree, "A::solve")
	require.NoError(t, err)
	assert.Equal(t, []cct.ContextID{first, second}, got)
	_, err = Everywhere(tree, "solve")
	assert.ErrorContains(t, err, "ambiguous")
}

func subject(t *testing.T, tree *cct.Tree, report *blame.Report, name string) (Subject, error) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	return SubjectOf(tree, ruleSet, report, name)
}

func contexts(t *testing.T, tree *cct.Tree, name string) ([]cct.ContextID, error) {
	s, err := subject(t, tree, &blame.Report{}, name)
	return s.Contexts, err
}
