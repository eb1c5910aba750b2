package structure_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure"
)

func (f *fixture) describe(name string) []*structure.Node {
	d, err := f.resolver.Describe(f.module.Path, name)
	require.NoError(f.t, err)
	var all []*structure.Node
	for node, err := range d.Functions(f.t.Context()) {
		require.NoError(f.t, err)
		all = append(all, node)
	}
	return all
}

func TestDescriptionAgreesWithLocations(t *testing.T) {
	for _, f := range []*fixture{
		buildLoops(t, "gcc", "loops/nests.c", "-g -O3"),
		buildLoops(t, "clang", "loops/regions.c", "-g -fopenmp"),
	} {
		described := map[uint64]*cct.Location{}
		var walk func(above []cct.Frame, n *structure.Node)
		walk = func(above []cct.Frame, n *structure.Node) {
			frames := append(slices.Clone(above), n.Frame)
			require.NotEmpty(t, n.Ranges)
			for _, r := range n.Ranges {
				for address := r.Start; address < r.End; address++ {
					described[address] = &cct.Location{Frames: frames}
				}
			}
			for _, line := range n.Lines {
				for address := line.Start; address < line.End; address++ {
					described[address].Position = line.Position
				}
			}
			for _, child := range n.Children {
				walk(frames, child)
			}
		}
		functions := map[cct.Frame]bool{}
		for _, function := range f.describe("") {
			require.False(t, functions[function.Frame], "pieces are joined: %v", function.Frame)
			functions[function.Frame] = true
			walk(nil, function)
		}
		for address, l := range f.everywhere(".*") {
			require.Equal(t, &cct.Location{Frames: l.Frames, Position: l.Position}, described[address], "%#x", address)
		}
	}
}

func TestDescribeSelectsByName(t *testing.T) {
	f := build(t, "libpair.so", "g++", "-O2", "-fopenmp", "-shared", "-fPIC", "pair.cpp")
	for name, want := range map[string][]string{
		"compute":               {"md::Pair::compute", "md::Pair::compute", "parallel region 0 in md::Pair::compute"},
		"_ZN2md4Pair7computeEd": {"md::Pair::compute"},
		"twice":                 {"md::twice<long>"},
	} {
		var got []string
		for _, function := range f.describe(name) {
			got = append(got, function.Frame.Name)
		}
		assert.ElementsMatch(t, want, got)
	}
	for path, want := range map[string]string{
		f.built:             `has no function "pute"`,
		"testdata/absent":   "testdata/absent cannot be read: no such file",
		"testdata/pair.cpp": "it is not an ELF file",
		"testdata":          "it is not a regular file",
	} {
		_, err := f.resolver.Describe(path, "pute")
		assert.ErrorContains(t, err, want)
	}

	d, err := f.resolver.Describe(f.built, "")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var errs []error
	for _, err := range d.Functions(ctx) {
		errs = append(errs, err)
	}
	assert.Equal(t, []error{context.Canceled}, errs)
}
