package cct

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func function(name string) Frame { return Frame{Kind: Function, Name: name} }

func TestTree(t *testing.T) {
	tree := NewTree()
	main := tree.Child(0, function("main"))
	solve := tree.Child(main, function("solve"))
	again := tree.Child(main, Frame{Kind: Function, Name: "solve", Call: Position{"a.c", 3}})
	require.NoError(t, tree.Validate())
	assert.Equal(t, solve, tree.Child(main, function("solve")))
	assert.Equal(t, [][]ContextID{{main}, {solve, again}, nil, nil}, tree.Children())
	assert.Equal(t, []Frame{function("main"), function("solve")}, tree.Path(solve))
	assert.Empty(t, tree.Path(0))
	assert.True(t, tree.Contains(main, again))
	assert.True(t, tree.Contains(solve, solve))
	assert.False(t, tree.Contains(solve, again))
	assert.False(t, tree.Contains(solve, main))
}

func TestInvalidTrees(t *testing.T) {
	for want, path := range map[string][]Frame{
		`invalid frame (function "")`: {function("")},
		`invalid frame (root "r")`:    {{Kind: Root, Name: "r"}},
		`invalid frame (kind 99 "k")`: {{Kind: 99, Name: "k"}},
		"below a statement":           {{Kind: Statement, Name: "a.c:1"}, function("f")},
		"below a syscall":             {{Kind: Syscall, Name: "[read]"}, function("f")},
	} {
		tree, id := NewTree(), ContextID(0)
		for _, f := range path {
			id = tree.Child(id, f)
		}
		assert.ErrorContains(t, tree.Validate(), want)
	}
	assert.ErrorContains(t, new(Tree).Validate(), "no root")
	tree := NewTree()
	tree.Child(0, function("f"))
	tree.nodes[1].parent = 1
	assert.ErrorContains(t, tree.Validate(), "precedes its parent")
}

func TestInvalidProfiles(t *testing.T) {
	valid := func() *Profile {
		return &Profile{Period: 1, Metrics: BaseMetrics(), Modules: []Module{{Path: "app"}}, Traced: true,
			Frames: []Frame{{Kind: Syscall, Name: "[read]"}},
			Nodes:  []Node{{}, {}, {Parent: 1, Module: Named}},
			Threads: []Thread{{Start: 10, End: 30, Nodes: []ContextID{2}, Costs: []int64{20, 0, 1},
				Trace: []Span{{End: 20, Context: 1}, {End: 30, Context: 2}}}}}
	}
	require.NoError(t, valid().Validate())
	for _, c := range []struct {
		want  string
		spoil func(*Profile)
	}{
		{"metrics", func(p *Profile) { p.Metrics = p.Metrics[:2] }},
		{"metrics", func(p *Profile) { p.Metrics[CPU].Unit = Count }},
		{"make no profile", func(p *Profile) { p.Rank = -1 }},
		{"make no profile", func(p *Profile) { p.Period = 0 }},
		{"make no profile", func(p *Profile) { p.Nodes = nil }},
		{"frame 0 is invalid", func(p *Profile) { p.Frames[0].Name = "" }},
		{"frame 0 is invalid", func(p *Profile) { p.Frames[0].Kind = Root }},
		{"node 1 precedes", func(p *Profile) { p.Nodes[1].Parent = 1 }},
		{"node 2 has an unknown frame", func(p *Profile) { p.Nodes[2].Address.Value = 1 }},
		{"node 1 has an unknown module", func(p *Profile) { p.Nodes[1].Module = 1 }},
		{"node 1 has an unknown module", func(p *Profile) { p.Nodes[1].Module = -2 }},
		{"node 3 lies below a syscall", func(p *Profile) { p.Nodes = append(p.Nodes, Node{Parent: 2}) }},
		{"ends before", func(p *Profile) { p.Threads[0].End = 9 }},
		{"2 costs for 1 nodes", func(p *Profile) { p.Threads[0].Costs = []int64{1, 2} }},
		{"unknown node 3", func(p *Profile) { p.Threads[0].Nodes[0] = 3 }},
		{"negative", func(p *Profile) { p.Threads[0].Costs[1] = -1 }},
		{"trace", func(p *Profile) { p.Threads[0].Trace[0].End = 9 }},
		{"trace", func(p *Profile) { p.Threads[0].Trace[1].End = 31 }},
		{"trace", func(p *Profile) { p.Threads[0].Trace[1].Context = 3 }},
	} {
		p := valid()
		c.spoil(p)
		assert.ErrorContains(t, p.Validate(), c.want)
	}
}

func TestRuns(t *testing.T) {
	run := func(workers ...Worker) *Run { return &Run{Metrics: BaseMetrics(), Period: 1, Workers: workers} }
	valid := run(Worker{Start: 5, End: 9}, Worker{Thread: 1, Start: 3, End: 4}, Worker{Rank: 2, Start: 6, End: 12})
	require.NoError(t, valid.Validate())
	start, end := valid.Interval()
	assert.Equal(t, []Time{3, 12}, []Time{start, end})

	assert.ErrorContains(t, run().Validate(), "make no run")
	assert.ErrorContains(t, run(Worker{Rank: -1}).Validate(), "negative")
	assert.ErrorContains(t, run(Worker{Start: 1}).Validate(), "negative")
	assert.ErrorContains(t, run(Worker{}, Worker{}).Validate(), "out of order")
	assert.ErrorContains(t, run(Worker{Rank: 1}, Worker{Thread: 1}).Validate(), "out of order")
	assert.ErrorContains(t, run(Worker{}, Worker{Thread: 1, Host: "b"}).Validate(), "another host")
	assert.ErrorContains(t, new(Run).Validate(), "metrics")
}

func TestStates(t *testing.T) {
	activities := []Activity{Work, Waiting, Communication, Overhead, Blocked, Startup, Unclassified, Paused, Stop}
	for s := range NumStates + 1 {
		assert.Contains(t, activities, s.Activity())
		assert.Equal(t, s.Activity() == Work || s.Activity() == Blocked, s.Useful(), s)
		assert.Equal(t, s.Activity() == Waiting && s != WaitCore || s == UnknownInMPI, s.Idle(), s)
	}
}

func TestPositionsAndAddresses(t *testing.T) {
	assert.Equal(t, "a.c:7", Position{"/src/a.c", 7}.String())
	assert.Equal(t, "a.c", Position{File: "/src/a.c"}.String())
	assert.Empty(t, Position{}.String())
	assert.EqualValues(t, 15, Address{Value: 16, Return: true}.Within())
	assert.EqualValues(t, 16, Address{Value: 16}.Within())
	assert.Zero(t, Address{Return: true}.Within())
}

func TestOnlyThoseWhoLeftTracesOutAreToldNotTo(t *testing.T) {
	assert.NoError(t, (&Run{Traced: true}).NeedTraces())
	assert.ErrorContains(t, (&Run{}).NeedTraces(), "--no-traces")
	imported := (&Run{Warnings: []Warning{{Code: NoOrder}}}).NeedTraces()
	assert.ErrorIs(t, imported, ErrNoTraces)
	assert.NotContains(t, imported.Error(), "--no-traces")
}
