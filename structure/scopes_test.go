package structure_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

// remark matches the comments of the sources in testdata/loops.
var remark = regexp.MustCompile(`(?://|!) (loop|in|region|task)((?: \S+)*)$`)

// remarks returns the words of the comments of one kind, by line.
func remarks(t *testing.T, source, kind string) map[int]string {
	text, err := os.ReadFile(filepath.Join("testdata", source))
	require.NoError(t, err)
	found := map[int]string{}
	for i, line := range strings.Split(string(text), "\n") {
		if m := remark.FindStringSubmatch(line); m != nil && m[1] == kind {
			found[i+1] = strings.TrimSpace(m[2])
		}
	}
	return found
}

// buildLoops links a source whose callees are nowhere defined.
func buildLoops(t *testing.T, compiler, source, flags string) *fixture {
	argv := append([]string{compiler, "-Wall", "-Wextra", "-Werror", "-nostdlib", source}, strings.Fields(flags)...)
	if strings.Contains(flags, "-no-pie") {
		return build(t, "loops", append(argv, "-lc", "-Wl,--unresolved-symbols=ignore-all,--defsym=_start=0")...)
	}
	return build(t, "loops.so", append(argv, "-shared", "-fPIC")...)
}

// everywhere yields each address of the functions whose names match a pattern.
func (f *fixture) everywhere(pattern string) func(func(uint64, *cct.Location) bool) {
	return func(yield func(uint64, *cct.Location) bool) {
		for _, start := range f.addresses(pattern) {
			var size uint64
			for _, s := range f.symbols {
				if s.Value == start {
					size = max(size, s.Size)
				}
			}
			for address := start; address < start+size; address++ {
				if !yield(address, f.at(address)) {
					return
				}
			}
		}
	}
}

// loopsOf returns the loops among some frames.
func loopsOf(frames []cct.Frame) []cct.Frame {
	var found []cct.Frame
	for _, frame := range frames {
		if frame.Kind == cct.Loop {
			found = append(found, frame)
		}
	}
	return found
}

// spell words the frames below a function as the comments do.
func spell(frames []cct.Frame, loops map[int]string) string {
	var words []string
	for _, frame := range frames[1:] {
		name, known := loops[frame.Source.Line]
		switch {
		case frame.Kind == cct.Inlined:
			name = regexp.MustCompile(`operator\(\)|^repeat|^total`).FindString(frame.Name)
			name = strings.TrimSuffix(name, "()") + "()"
		case !known:
			name = "[" + frame.Name + "]"
		}
		words = append(words, name)
	}
	return strings.Join(words, " ")
}

func TestLoopNests(t *testing.T) {
	for _, c := range []struct{ compiler, source, flags string }{
		{"gcc", "nests.c", ""}, {"gcc", "nests.c", "-fno-pie -no-pie"},
		{"clang", "nests.c", ""}, {"clang", "nests.c", "-fno-pie -no-pie"},
		{"g++", "nests.cpp", ""}, {"clang++", "nests.cpp", ""},
		{"gfortran", "nests.f90", ""},
	} {
		for _, level := range []string{"-O0", "-O2", "-O3 -march=native", "-O3 -funroll-loops"} {
			t.Run(strings.Join([]string{c.compiler, level, c.flags}, " "), func(t *testing.T) {
				t.Parallel()
				source := "loops/" + c.source
				checkNests(t, buildLoops(t, c.compiler, source, "-g "+level+" "+c.flags), source)
			})
		}
	}
}

func checkNests(t *testing.T, f *fixture, source string) {
	loops, want := remarks(t, source, "loop"), remarks(t, source, "in")
	bytes, frames := map[int]map[string]int{}, map[int]cct.Frame{}
	for address, l := range f.everywhere(".*") {
		for _, loop := range loopsOf(l.Frames) {
			if filepath.Base(loop.Source.File) != filepath.Base(source) {
				continue
			}
			require.NotEmpty(t, loops[loop.Source.Line], "%s, at %#x in %s", loop.Name, address, l.Frames[0].Name)
			require.Equal(t, cct.Frame{Kind: cct.Loop, Name: "loop at " + loop.Source.String(), Module: f.built,
				Source: loop.Source}, loop)
			frames[loop.Source.Line] = loop
		}
		if line := l.Position.Line; filepath.Base(l.Position.File) == filepath.Base(source) {
			if bytes[line] == nil {
				bytes[line] = map[string]int{}
			}
			bytes[line][spell(l.Frames, loops)]++
		}
	}
	assert.Equal(t, slices.Sorted(maps.Keys(loops)), slices.Sorted(maps.Keys(frames)))
	for line, nest := range want {
		all := 0
		for _, n := range bytes[line] {
			all += n
		}
		// Code without a line of its own seems to be on that of its neighbour.
		assert.Greater(t, bytes[line][nest], all*3/4, "line %d is in %q, not %v", line, nest, bytes[line])
	}
}

func TestLoopsWithoutDebugDataAreNamedByAddress(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang"} {
		full := buildLoops(t, compiler, "loops/nests.c", "-O1 -fno-unroll-loops")
		for _, f := range []*fixture{full, full.stripped()} {
			for function, want := range map[string][2]int{"scale": {1, 1}, "multiply": {3, 3}, "siblings": {2, 1},
				"dispatch": {2, 2}} {
				names, depth := map[string]bool{}, 0
				for _, l := range f.everywhere(function) {
					depth = max(depth, len(l.Frames)-1)
					for _, loop := range l.Frames[1:] {
						names[loop.Name] = true
					}
				}
				assert.Equal(t, want, [2]int{len(names), depth}, "loops and depth of %s by %s", function, compiler)
				for name := range names {
					header, err := strconv.ParseUint(strings.TrimPrefix(name, "loop at loops.so+"), 0, 64)
					require.NoError(t, err)
					assert.Contains(t, f.at(header).Frames,
						cct.Frame{Kind: cct.Loop, Unnamed: true, Name: name, Module: f.module.Path})
				}
			}
		}
	}
}

func TestFlowOfControl(t *testing.T) {
	full := buildLoops(t, "gcc", "loops/flow.s", "")
	depth := func(f *fixture, label string) int {
		for _, s := range f.symbols {
			if s.Name == label {
				return len(loopsOf(f.at(s.Value).Frames))
			}
		}
		require.Fail(t, "no such label", label)
		return 0
	}
	for _, f := range []*fixture{full, full.stripped()} {
		for label, want := range map[string]int{
			"two_entries_first": 1, "two_entries_second": 1, "two_entries_inner": 2, "two_entries_after": 0,
			"after_import": 0, "after_own": 0, "after_returning": 1,
			"hot_part": 1, "cold_part": 1, "case_in_loop": 1, "case_leaving": 0, "unknown_case": 1,
		} {
			assert.Equal(t, want, depth(f, label), label)
		}
	}
}

func TestLoopsOfOneLineStayApart(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang"} {
		for _, level := range []string{"-O0", "-O2"} {
			var deepest []cct.Frame
			for _, l := range buildLoops(t, compiler, "loops/terse.c", "-g "+level).everywhere("terse") {
				if len(l.Frames) > len(deepest) {
					deepest = l.Frames
				}
			}
			require.Len(t, deepest, 3, compiler+level)
			assert.Equal(t, deepest[1].Name, deepest[2].Name)
			assert.NotEqual(t, deepest[1], deepest[2])
		}
	}
}

func TestFramesOfACall(t *testing.T) {
	f := buildLoops(t, "gcc", "loops/terse.c", "-g -O2")
	after, target := f.firstCall("caller")
	l := f.resolver.Resolve(f.module, after)
	var got []string
	for _, frame := range l.Frames {
		assert.Equal(t, f.built, frame.Module)
		got = append(got, fmt.Sprintf("%v|%s|%v|%v", frame.Kind, frame.Name, frame.Source, frame.Call))
	}
	assert.Equal(t, []string{"function|caller|terse.c:18|", "loop|loop at terse.c:19|terse.c:19|",
		"inlined|forward|terse.c:14|terse.c:20"}, got)
	assert.Equal(t, "terse.c:15", l.Position.String())
	assert.Equal(t, f.at(target).Frames[0], *l.Callee)
	assert.Equal(t, "terse.c:10", l.Callee.Source.String())
}

func TestAFunctionOfTheProgramsThatIsCalledErrReturns(t *testing.T) {
	f := buildLoops(t, "gcc", "loops/terse.c", "-g -O2")
	after, _ := f.firstCall("converge")
	frames := f.resolver.Resolve(f.module, after).Frames
	require.Len(t, frames, 2)
	assert.Equal(t, cct.Loop, frames[1].Kind)
}

func TestLongTemplatesAreShortAndDistinct(t *testing.T) {
	calls := map[cct.Frame]bool{}
	for _, l := range buildLoops(t, "g++", "loops/templates.cpp", "-g -O2").everywhere("_Z4bothv") {
		for _, frame := range l.Frames[1:] {
			assert.Equal(t, "visit", frame.Name)
			calls[frame] = true
		}
	}
	assert.Len(t, calls, 2)
}
