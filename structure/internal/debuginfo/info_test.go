package debuginfo

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

// chains returns, for each address, its scopes from the outermost and its line.
func chains(t *testing.T, binary string) []string {
	var all []string
	for _, p := range places(open(t, binary), sample(t, binary, 5000)) {
		chain := p.String()
		for s := p.Scope; s != nil; s = s.Parent {
			chain = s.Call.String() + " " + s.Name + "@" + s.Source.String() + " > " + chain
		}
		all = append(all, strings.TrimSpace(chain))
	}
	return all
}

func assertChain(t *testing.T, all []string, want string) {
	t.Helper()
	assert.True(t, slices.ContainsFunc(all, func(chain string) bool { return strings.Contains(chain, want) }),
		"%s is not among\n%s", want, strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), "\n"))
}

func TestNamesAndPositions(t *testing.T) {
	t.Parallel()
	binary := build(t, "g++ -O2 -g -shared -fPIC sweep.cpp -o out")
	all := chains(t, binary)
	const lambda = "sweep@sweep.cpp:13 > sweep.cpp:17 sweep::{lambda}::operator()@sweep.cpp:14 > "
	assertChain(t, all, lambda+"sweep.cpp:14 relax::mean@sweep.cpp:8 > sweep.cpp:9")
	assertChain(t, all, lambda+"sweep.cpp:14 shapes::area<double>@shared.h:3 > shared.h:4")
	assert.True(t, slices.ContainsFunc(places(open(t, binary), sample(t, binary, 5000)), func(p Place) bool {
		return p.Position == cct.Position{File: filepath.Join(filepath.Dir(binary), "shared.h"), Line: 4}
	}))

	all = chains(t, build(t, "gfortran -O3 -g heat.f90 -o out"))
	assertChain(t, all, "stencil::step@heat.f90:11 > heat.f90:17 stencil::mean@heat.f90:5 > heat.f90:8")
	assertChain(t, all, "heat.f90:31 change@heat.f90:37 > heat.f90:38")

	assertChain(t, chains(t, build(t, "gcc -m32 -O2 -g -shared -fPIC -nostdlib tiny.c -o out")),
		"outer@tiny.c:6 > tiny.c:8 twice@tiny.c:4 > tiny.c:4")
}

func TestPackagingChangesNothing(t *testing.T) {
	t.Parallel()
	plain := build(t, "g++ -O2 -g words.cpp sweep.cpp -o out")
	want := chains(t, plain)
	for name, commands := range map[string][]string{
		"zlib":        {"objcopy --compress-debug-sections=zlib out"},
		"zstd":        {"objcopy --compress-debug-sections=zstd out"},
		"zdebug":      {"objcopy --compress-debug-sections=zlib-gnu out"},
		"no aranges":  {"objcopy -R .debug_aranges out"},
		"dwz":         {"dwz out"},
		"dwz, shared": {"cp out twin", "dwz -m common -r out twin"},
		"dwz, DWARF5": {"cp out twin", "dwz -5 -m common -r out twin"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, want, chains(t, build(t, append([]string{"cp " + plain + " out"}, commands...)...)))
		})
	}
}

func TestSplitUnits(t *testing.T) {
	for _, test := range []struct{ compiler, packer string }{
		{"g++ -gdwarf-4", "dwp"},
		{"g++ -gdwarf-5", "llvm-dwp"},
		{"clang++ -gdwarf-4", "llvm-dwp"},
		{"clang++ -gdwarf-5", "llvm-dwp"},
	} {
		t.Run(test.compiler, func(t *testing.T) {
			t.Parallel()
			compile := test.compiler + " -O2 -fPIC -w -c -x c++ tiny.c sweep.cpp"
			link := "g++ -shared tiny.o sweep.o -o out"
			want := chains(t, build(t, compile, link))
			assertChain(t, want, "relax::mean")
			split := build(t, compile+" -gsplit-dwarf", link)
			assert.Equal(t, want, chains(t, split))
			run(t, filepath.Dir(split), test.packer+" -o out.dwp tiny.dwo sweep.dwo", "rm tiny.dwo sweep.dwo")
			assert.Equal(t, want, chains(t, split))
		})
	}
}

func TestScopesAreStableUnderConcurrency(t *testing.T) {
	t.Parallel()
	binary := build(t, "g++ -O2 -g -shared -fPIC sweep.cpp -o out")
	info, addresses := open(t, binary), sample(t, binary, 2000)
	var answers [4][]Place
	var group sync.WaitGroup
	for i := range answers {
		group.Go(func() { answers[i] = places(info, addresses) })
	}
	group.Wait()
	for _, other := range answers[1:] {
		require.True(t, slices.Equal(answers[0], other), "places, with their pointers, differ")
	}
}

// BenchmarkCold does on one processor just what llvm-symbolizer does: 10,000
// addresses of Debian's libstdc++6-12-dbg, without loops.
func BenchmarkCold(b *testing.B) {
	binary := installed(b, "debug/libstdc++.so.6")
	if !filepath.IsAbs(binary) {
		b.Skip("the debug build of libstdc++ is not installed")
	}
	addresses := sample(b, binary, 10000)
	for b.Loop() {
		places(open(b, binary), addresses)
	}
}
