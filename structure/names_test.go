package structure_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

func TestCFunctions(t *testing.T) {
	for _, linker := range []string{"bfd", "gold"} {
		t.Run(linker, func(t *testing.T) {
			f := buildLibrary(t, "-fuse-ld="+linker)
			assert.Equal(t, cct.Frame{Kind: cct.Function, Name: "first", Symbol: "first", Module: f.built},
				f.frame("first"))
			assert.Equal(t, "underscore_", f.frame("underscore_").Name)
			assert.Equal(t, "mpi_barrier_", f.frame("mpi_barrier_").Name, "this is no MPI library")

			fetch := f.at(f.address("__lib_fetch"))
			assert.Equal(t, "fetch", fetch.Frames[0].Name)
			assert.Equal(t, []string{"__fetch", "__lib_fetch", "fetch", "fetch64"}, fetch.Aliases)

			assert.Equal(t, f.frame("splits"), f.frame(`splits\.cold`))
			clone := f.frame(`cloned\..*`)
			assert.Equal(t, []string{"cloned", "cloned"}, []string{clone.Name, clone.Symbol})

			one, other := f.callee("first"), f.callee("second")
			assert.Equal(t, []string{"helper", "helper"}, []string{one.Name, other.Name})
			assert.NotEqual(t, one, other)
			assert.Equal(t, *other, f.frame(`helper\.cold`))
			assert.Empty(t, f.resolver.Warnings())
		})
	}
}

func TestStaticsStayApartUnderLinkTimeOptimisation(t *testing.T) {
	f := buildLibrary(t, "-flto")
	one, other := f.callee("first"), f.callee("second")
	assert.Equal(t, []string{"helper", "helper"}, []string{one.Name, other.Name})
	assert.NotEqual(t, one, other)
	assert.Equal(t, *other, f.frame(`helper.*\.cold`))
}

func TestSymbolBounds(t *testing.T) {
	f := buildLibrary(t)
	name := func(address uint64) string { return f.at(address).Frames[0].Name }
	sized, unsized, bare, outer := f.address("sized"), f.address("unsized"), f.address("bare"), f.address("outer")
	assert.Equal(t, "sized", name(sized+3))
	assert.Equal(t, f.unnamed(sized+4), name(sized+4))
	assert.Equal(t, "sized", f.resolver.Resolve(f.module, cct.Address{Value: sized + 4, Return: true}).Frames[0].Name)
	assert.Equal(t, "unsized", name(unsized+3))
	assert.Equal(t, f.unnamed(unsized+5), name(unsized+5))
	assert.Equal(t, f.unnamed(bare+1), name(bare+1))
	assert.Equal(t, []string{"outer", "inner", "outer"}, []string{name(outer + 1), name(outer + 3), name(outer + 5)})
	for _, address := range []uint64{0, 1 << 40, 1<<64 - 1} {
		assert.Equal(t, f.unnamed(address), name(address))
	}
}

func TestStrippedCodeIsNamedByItsUnwindRange(t *testing.T) {
	for _, hash := range []string{"gnu", "sysv"} {
		full := buildLibrary(t, "-Wl,--hash-style="+hash)
		for _, f := range []*fixture{full.stripped(), full.withoutSections()} {
			for _, name := range []string{"first", "second", "fetch", "splits", "sized", "unsized", "traps",
				"calls_taken"} {
				assert.Equal(t, name, f.frame(name).Name)
			}
			start := f.addresses("helper")[0]
			want := cct.Frame{Kind: cct.Function, Unnamed: true, Name: f.unnamed(start), Module: f.module.Path}
			assert.Equal(t, &cct.Location{Frames: []cct.Frame{want}}, f.at(start+3))
			assert.Equal(t, &want, f.callee("first"))
			assert.Empty(t, f.resolver.Warnings())
		}
	}
}

func TestOtherMachinesGetNamesOnly(t *testing.T) {
	x86 := buildLibrary(t)
	data := x86.contents()
	data[0x12] = 183 // e_machine: AArch64
	wide := x86.withContents(data)
	narrow := build(t, "lib32.so", "gcc", "-m32", "-shared", "-nostdlib", "shapes.s").withoutSections()
	for _, f := range []*fixture{wide, narrow} {
		pause := f.at(f.address("spins") + 8)
		assert.Equal(t, "spins", pause.Frames[0].Name)
		assert.Zero(t, pause.Marks)
		assert.Equal(t, "unsized", f.at(f.address("unsized") + 3).Frames[0].Name)
	}
	assert.Nil(t, wide.callee("first"))
}

func TestMPIAliases(t *testing.T) {
	for name, flag := range map[string]string{"libmpi_mpifh.so.40": "-UWITH_INIT", "solver": "-DWITH_INIT"} {
		f := build(t, name, "gcc", "-shared", "-fPIC", flag, "mpi.c")
		barrier := f.at(f.address("ompi_barrier_f"))
		assert.Equal(t, "MPI_Barrier", barrier.Frames[0].Name)
		assert.Equal(t, []string{"MPI_BARRIER", "mpi_barrier_", "ompi_barrier_f"}, barrier.Aliases)
		assert.Equal(t, cct.Frame{Kind: cct.Function, Name: "MPI_Comm_rank", Symbol: "MPI_Comm_rank", Module: f.built},
			f.frame("PMPI_Comm_rank"))
		assert.Equal(t, "ompi_mpi_finalize", f.frame("ompi_mpi_finalize").Name)
		assert.Equal(t, "mpi_setup", f.frame("mpi_setup").Name)
	}
}

func TestCPlusPlus(t *testing.T) {
	f := build(t, "libpair.so", "g++", "-O2", "-fopenmp", "-shared", "-fPIC", "pair.cpp")
	byInt, byDouble := f.frame("_ZN2md4Pair7computeEi"), f.frame("_ZN2md4Pair7computeEd")
	assert.Equal(t, []string{"md::Pair::compute", "md::Pair::compute"}, []string{byInt.Name, byDouble.Name})
	assert.Equal(t, "_ZN2md4Pair7computeEi", byInt.Symbol)
	assert.NotEqual(t, byInt, byDouble)
	assert.Equal(t, "parallel region 0 in md::Pair::compute", f.frame(".*_omp_fn.0").Name)
	assert.Equal(t, "md::twice<long>", f.frame(".*twice.*").Name)
	assert.Equal(t, f.frame("_ZN2md4PairC1Ei"), f.frame(`_ZN2md4PairC2Ei\.cold`), "a piece named after an alias")
}

func TestClangOutlinedRegion(t *testing.T) {
	f := build(t, "libpair.so", "clang", "-O2", "-fopenmp", "-shared", "-fPIC", "-nostdlib", "pair.cpp")
	assert.Equal(t, "parallel region 0 in md::Pair::compute", f.frame(".*omp_outlined.*").Name)
}

func TestFortran(t *testing.T) {
	f := build(t, "solver", "gfortran", "-J", t.TempDir(), "solver.f90", "mixed.c")
	for symbol, want := range map[string]string{
		"__solver_MOD_relax": "solver::relax",
		"legacy_":            "legacy",
		"MAIN__":             "MAIN",
		`contained\.\d+`:     "contained",
		"private_":           "private_",
		"wrapped_":           "wrapped_",
	} {
		assert.Equal(t, want, f.frame(symbol).Name)
	}
}

func TestRust(t *testing.T) {
	f := build(t, "grid", "rustc", "-Cprefer-dynamic", "grid.rs")
	assert.Regexp(t, `^<?grid::Grid>?::sweep$`, f.frame(".*sweep.*").Name)
	require.NotEmpty(t, f.addresses("_(ZN|R).*"))
	for _, address := range f.addresses("_(ZN|R).*") {
		assert.NotRegexp(t, `^_(ZN|R)|[0-9a-f]{16}`, f.at(address).Frames[0].Name)
	}
}
