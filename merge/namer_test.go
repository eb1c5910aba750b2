package merge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func local(name string) *cct.Frame { return &cct.Frame{Kind: cct.Function, Name: name, Module: "app"} }

func imported(name string) *cct.Frame {
	return &cct.Frame{Kind: cct.Function, Name: name, Symbol: name}
}

// in is an address in a function, after a call to callee unless that is nil.
func in(function string, callee *cct.Frame, aliases ...string) *cct.Location {
	return &cct.Location{Frames: []cct.Frame{*local(function)}, Callee: callee, Aliases: aliases}
}

// named merges one sample, and returns its frames. A nil location stands for the
// marker of a parallel region.
func named(t *testing.T, stack ...*cct.Location) (*cct.Tree, cct.ContextID) {
	r, symbols, node := tp.NewRank(0), tp.Symbols{}, cct.ContextID(0)
	for i, location := range stack {
		if location == nil {
			node = r.Named(node, tp.Frames(cct.RegionBody)...)
			continue
		}
		if location.Frames[0].Kind == cct.Region {
			node = r.Named(node, location.Frames...)
			continue
		}
		symbols[uint64(i)] = location
		node = r.Code(node, "app", cct.Address{Value: uint64(i), Return: location.Callee != nil})
	}
	r.Process(0).In(1, node)
	result := tp.Merge(t, merge.Options{Symbolizer: symbols}, r)
	return result.Tree(), tp.Rows(t, result)[0].Keys[0].Context
}

func TestNamesOfStacks(t *testing.T) {
	opener := in("main", imported("GOMP_parallel"))
	for name, c := range map[string]struct {
		want  string
		stack []*cct.Location
	}{
		"plain call": {"main;f", []*cct.Location{in("main", local("f")), in("f", nil)}},
		"tail call":  {"main;f;g", []*cct.Location{in("main", local("f")), in("g", nil)}},
		"import by an alias": {"main;PMPI_Send",
			[]*cct.Location{in("main", imported("MPI_Send")), in("PMPI_Send", nil, "MPI_Send")}},
		"import in its stub": {"main;exp@plt", []*cct.Location{in("main", imported("exp")), in("exp@plt", nil)}},
		"import by tail call": {"main;free;int_free",
			[]*cct.Location{in("main", imported("free")), in("int_free", nil)}},
		"in a wrapper": {"main;pthread_create", []*cct.Location{in("main", imported("pthread_create"))}},

		"region": {"main;body;f",
			[]*cct.Location{opener, nil, in("body", nil), in("body", local("f")), in("f", nil)}},
		"region of libomp": {"main;body",
			[]*cct.Location{in("main", imported("__kmpc_fork_call")), nil, in("body", nil), in("body", nil)}},
		"body left the stack": {"main;body;f", []*cct.Location{opener, nil, in("body", nil), in("f", nil)}},
		"opener left the stack": {"main;step;body",
			[]*cct.Location{in("main", local("step")), nil, in("body", nil), in("body", nil)}},
		"region with no frames": {"main;body", []*cct.Location{opener, nil, in("body", nil)}},
	} {
		assert.Equal(t, c.want, tp.Stack(named(t, c.stack...)), name)
	}
}

func TestLinesBecomeCallSitesAndStatements(t *testing.T) {
	call, line := cct.Position{File: "/src/main.c", Line: 4}, cct.Position{File: "/src/f.c", Line: 9}
	loop := cct.Frame{Kind: cct.Loop, Name: "loop at f.c:8", Module: "app"}
	caller, callee := in("main", local("f")), in("f", nil)
	caller.Position, callee.Position, callee.Frames = call, line, append(callee.Frames, loop)
	tree, leaf := named(t, caller, callee)
	assert.Equal(t, []cct.Frame{
		*local("main"),
		{Kind: cct.Function, Name: "f", Module: "app", Call: call},
		loop,
		{Kind: cct.Statement, Name: "f.c:9", Module: "app", Source: line},
	}, tree.Path(leaf))
}

// byModule names all of a module's code after the module.
type byModule struct{}

func (byModule) Resolve(m cct.Module, _ cct.Address) *cct.Location { return in(m.Path, nil) }

func TestModulesMayBeLoadedInAnyOrder(t *testing.T) {
	ranks := []*tp.Rank{tp.NewRank(0), tp.NewRank(1)}
	ranks[1].Modules = []cct.Module{{Path: "libb"}, {Path: "liba"}, {Path: "app"}}
	for _, r := range ranks {
		same := cct.Address{Value: 0x1000}
		app := r.Code(0, "app", same)
		r.Process(0).In(3, r.Code(app, "liba", same)).In(5, r.Code(app, "libb", same))
	}
	result := tp.Merge(t, merge.Options{Symbolizer: byModule{}, Jobs: 1}, ranks...)
	want := ticks{"app;liba": 3, "app;libb": 5}
	assert.Equal(t, []ticks{want, want}, tp.Ticks(t, result))
	assert.Equal(t, 4, result.Tree().Len())
}
