package rules

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

func TestRegionsChangeNoActivity(t *testing.T) {
	rules, err := New()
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
	rules, err := New()
	require.NoError(t, err)
	line, tree, id := cct.Position{File: "app.cpp", Line: 13}, cct.NewTree(), cct.ContextID(0)
	for _, f := range []cct.Frame{{Kind: cct.Function, Name: "main"},
		{Kind: cct.Function, Name: "Kokkos::parallel_for", Call: line}, cct.RegionFrame("relax"),
		{Kind: cct.Function, Name: "region in Kokkos::Impl::ParallelFor::execute"},
		{Kind: cct.Inlined, Name: "main::{lambda}::operator()"}} {
		f.Module = "/app"
		id = tree.Child(id, f)
	}
	scopes, of := rules.Fold(tree, nil)
	var path []string
	for at := of[id]; at != RootScope; at = scopes[at].Parent {
		path = slices.Insert(path, 0, scopes[at].Frame.Name)
	}
	assert.Equal(t, []string{"main", "relax", "main::{lambda}::operator()"}, path)
	assert.Equal(t, line, scopes[scopes[of[id]].Parent].Frame.Source)
}
