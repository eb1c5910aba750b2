package blame

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

func TestRegionsChangeNoActivity(t *testing.T) {
	rules, err := NewRules()
	require.NoError(t, err)
	main := cct.Frame{Kind: cct.Function, Name: "main", Module: "/app"}
	barrier := cct.Frame{Kind: cct.Function, Name: "MPI_Barrier", Module: "/lib/libmpi.so.40"}
	waiting := rules.Classify([]cct.Frame{main, barrier}, 0)
	require.NotEqual(t, cct.Working, waiting)
	assert.Equal(t, cct.Working, rules.Classify([]cct.Frame{main, cct.RegionFrame("MPI_Barrier")}, 0))
	assert.Equal(t, waiting,
		rules.Classify([]cct.Frame{main, cct.RegionFrame("halo"), barrier, cct.RegionFrame("within")}, 0))
}

func TestKernelStandsAtTheUsersLine(t *testing.T) {
	rules, err := NewRules()
	require.NoError(t, err)
	line, tree, id := cct.Position{File: "app.cpp", Line: 13}, cct.NewTree(), cct.ContextID(0)
	for _, f := range []cct.Frame{{Kind: cct.Function, Name: "main"},
		{Kind: cct.Function, Name: "Kokkos::parallel_for", Call: line}, cct.RegionFrame("relax"),
		{Kind: cct.Function, Name: "region in Kokkos::Impl::ParallelFor::execute"},
		{Kind: cct.Inlined, Name: "main::{lambda}::operator()"}} {
		f.Module = "/app"
		id = tree.Child(id, f)
	}
	o := newOutline(tree, rules, nil)
	assert.Equal(t, []string{"main", "relax", "main::{lambda}::operator()"}, o.path(o.of[id]))
	assert.Equal(t, line, o.frames(o.of[id])[1].Source)
}
