package debuginfo

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
	"github.com/hpcimb/hpcimb/structure/internal/names"
)

// seeds returns the sections of a tiny library, as several compilers write them.
func seeds(t testing.TB) []sections {
	var all []sections
	for _, compiler := range []string{"gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -g -flto", "clang -gdwarf-5",
		"clang++ -g -x c++"} {
		info := open(t, build(t, compiler+" -O2 -shared -fPIC -nostdlib tiny.c -o out"))
		s := info.load(info.file, "").sections
		for _, data := range s.byName() {
			*data = slices.Clone(*data)
		}
		runtime.KeepAlive(info)
		s.cuIndex = []byte("\x05\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00" + // a header
			"\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00" + // id 0 is in row 1
			"\x01\x00\x00\x00\x00\x00\x00\x00\x40\x00\x00\x00") // and has 64 bytes of entries
		all = append(all, s)
	}
	return all
}

// exercise goes below the guard of At, which would hide a panic. The same
// sections serve as the alternate file and as a package.
func exercise(t *testing.T, s sections) {
	i := New(&debugfile.File{}, "", search, &names.Memo{}, func(*debugfile.Error) {})
	i.main = &object{owner: i, file: i.file, sections: s}
	i.main.setBudget()
	i.alt.Get(func() *object { return i.main })
	units := i.units.Get(i.index)
	for _, u := range i.main.units {
		u.split.Get(func() *unit { // instead of looking for files
			if member := i.main.member(u.dwoID); member != nil {
				u.open().adopt(member)
			}
			return u
		})
	}
	for _, s := range units[:min(len(units), 4)] {
		for offset := range min(s.high-s.low, 100) {
			for scope := i.at(s.low + offset).Scope; scope != nil; scope = scope.Parent {
				if scope.Name == "" {
					t.Fatalf("a scope at %#x has no name", s.low+offset)
				}
			}
		}
	}
}

func FuzzSections(f *testing.F) {
	for _, s := range seeds(f) {
		f.Add(s.info, s.abbrev, s.str, s.strOffsets, s.line, s.lineStr, s.addr, s.ranges, s.rnglists,
			s.aranges, s.cuIndex)
	}
	f.Fuzz(
		func(t *testing.T,
			info, abbrev, str, strOffsets, line, lineStr, addr, ranges, rnglists, aranges, index []byte) {
			exercise(t, sections{info, abbrev, str, strOffsets, line, lineStr, addr, ranges, rnglists, aranges, index})
		})
}

func TestEveryByteMayBeDamaged(t *testing.T) {
	t.Parallel()
	for _, s := range seeds(t) {
		for _, data := range s.byName() {
			for i, intact := range *data {
				for _, b := range []byte{0, 1, 0x7f, 0xff, intact + 1, intact ^ 0x80} {
					(*data)[i] = b
					exercise(t, s)
				}
				(*data)[i] = intact
			}
		}
	}
}

func TestFlatten(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		const size = 40
		rule := rapid.SampledFrom([]int{firstWins, lastWins}).Draw(t, "rule")
		var all []span
		want := map[uint64]int{}
		for owner := range rapid.IntRange(0, 20).Draw(t, "count") {
			low := rapid.Uint64Range(0, size-1).Draw(t, "low")
			s := span{low, rapid.Uint64Range(low+1, size).Draw(t, "high"), owner}
			all = append(all, s)
			for pc := s.low; pc < s.high; pc++ {
				if _, taken := want[pc]; !taken || rule == lastWins {
					want[pc] = owner
				}
			}
		}
		flat, got := flatten(all, rule), map[uint64]int{}
		for pc := range uint64(size + 1) {
			if owner, ok := flat.find(pc); ok {
				got[pc] = owner
			}
		}
		require.Equal(t, want, got)
	})
}
