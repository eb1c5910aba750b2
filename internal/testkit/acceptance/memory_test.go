//go:build linux && amd64

package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/heap"
)

func (w *workspace) memory(input string) (r heap.Report) {
	w.t.Helper()
	w.decode(&r, "report", input, "--view", "memory")
	return r
}

func (w *workspace) measureMemory(command ...string) heap.Report {
	w.t.Helper()
	folder, o := w.measure(command, "--memory")
	require.Zero(w.t, o.status, o.stderr)
	return w.memory(folder)
}

// byFunction adds up the bytes of contexts by the program's innermost function.
func byFunction(contexts []heap.Context) map[string]int64 {
	sums := map[string]int64{}
	for _, c := range contexts {
		sums[c.Stack[len(c.Stack)-1].Name] += c.Bytes
	}
	return sums
}

// withEachAllocator gives flags that link a program with glibc's allocator and with two others.
func withEachAllocator(t *testing.T, test func(w *workspace, flags ...string)) {
	for _, library := range []string{"libc.so.6", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			test(w, "-Wl,--no-as-needed", w.library(library))
		})
	}
}

func TestMemoryCountsEveryFunctionOfCOnce(t *testing.T) {
	t.Parallel()
	withEachAllocator(t, func(w *workspace, flags ...string) {
		library := w.compile("gcc -shared -fPIC", "../memory/library.c")
		r := w.measureMemory(w.compile("gcc -pthread", "../memory/calls.c", append(flags, library)...))
		want := map[string]int64{"by_malloc": 1001, "by_calloc": 1002, "by_realloc": 100003, "by_failed_realloc": 1004,
			"by_reallocarray": 1006, "by_posix_memalign": 1007, "by_aligned_alloc": 1008, "by_memalign": 1009,
			"by_valloc": 1010, "by_pvalloc": 1011, "by_strdup": 10, "helper": 1015}
		assert.Equal(w.t, want, byFunction(r.Leaks))
		assert.Subset(w.t, byFunction(r.Allocators),
			map[string]int64{"by_realloc": 100006, "by_zero_realloc": 1005, "make_table": 2001, "late_hill": 4000000})
		assert.Equal(w.t, heap.Amount{Bytes: 5000000}, r.Peak[0].Amount)
		assert.InDelta(w.t, 5.2e6, r.Heaviest.Peak.Bytes, 1e5)
		assert.Equal(w.t, "summit", r.Peak[0].Stack[1].Name)
		require.Len(w.t, r.Leaks[0].Source, 1)
		assert.Contains(w.t, r.Leaks[0].Source[0].Text, "realloc(kept, 100003)")
	})
}

var operatorLeaks = map[string]int64{"single": 2560, "array": 2560, "container": 7024}

func TestMemoryCountsEveryOperatorOnce(t *testing.T) {
	t.Parallel()
	withEachAllocator(t, func(w *workspace, flags ...string) {
		r := w.measureMemory(w.compile("g++ -std=c++17", "../memory/operators.cpp", flags...))
		assert.Equal(w.t, operatorLeaks, byFunction(r.Leaks))
		assert.Subset(w.t, byFunction(r.Allocators), map[string]int64{"single": 6400, "array": 6400})
	})
}

func TestMemoryOfACxxLibraryInACProgram(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.measureMemory(w.compile("gcc", "../memory/opener.c", "-ldl"),
		w.compile("g++ -std=c++17 -shared -fPIC", "../memory/operators.cpp"))
	assert.Equal(t, operatorLeaks, byFunction(r.Leaks))
}

func TestMemoryOfFortran(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.measureMemory(w.compile("gfortran", "../memory/arrays.f90"))
	assert.EqualValues(t, 8000, r.Leaked.Bytes)
	assert.EqualValues(t, 800000, r.Peak[0].Bytes)
}

func TestSampledMemoryIsNearTheTruthAndPeriodOneIsExact(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.compile("gcc", "../memory/shapes.c")
	r := w.measureMemory(program, "sampled")
	for truth, got := range map[float64]heap.Amount{260e6: r.Allocated, 20e6: r.Leaked, 20e6 + 48: r.Heaviest.Peak} {
		assert.InEpsilon(t, truth, got.Bytes, 0.14) // six standard errors
		assert.InEpsilon(t, 0.043*truth, got.ErrorBytes, 0.5)
	}
	w.run(hpcimb, "run", "--quiet", "-o", "exact", "--memory-period", "1", "--", program, "many")
	r = w.memory("exact")
	assert.Equal(t, []heap.Amount{{Bytes: 4400000}, {Bytes: 2000000}, {Bytes: 2000048}},
		[]heap.Amount{r.Allocated, r.Leaked, r.Heaviest.Peak})
}

func TestMemoryAcrossRanksInEveryView(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	script := `for rank in 0 1 2; do PMI_RANK=$rank PMI_SIZE=3 "$0" ranks; done`
	folder, _ := w.measure([]string{"sh", "-c", script, w.compile("gcc", "../memory/shapes.c")}, "--memory")
	w.run(hpcimb, "merge", folder, "-o", "ranks.hpcimb", "--threshold", "5%")
	r := w.memory("ranks.hpcimb")
	assert.Equal(t, w.memory(folder).Ranks, r.Ranks)
	assert.InDelta(t, 20e6, r.Peak[0].ExcessBytes, 0.5)
	assert.Equal(t, map[string]int64{"hold": 50e6, "lose": 900}, byFunction(r.Leaks))
	const verdict = "Rank 1 uses the most memory: its heap peaks at 30.0 MB"
	for flags, want := range map[string]string{
		"report --view memory":                                    verdict,
		"report --view memory --format markdown":                  "| 30.0 MB | hold | shapes.c:",
		"report --view memory --format csv":                       "peak,1,30000000,0,20000000,main;hold,",
		"report --view top-down --metric at_peak":                 "16.7 MB",
		"report --view bottom-up --metric never_freed":            "16.7 MB",
		"report --view flat --derive freed=allocated-never_freed": "freed",
		"report --view workers --metric allocated":                "30.0 MB",
		"export --format csv":                                     ",30000000,30000000,30000000",
	} {
		assert.Contains(t, w.run(words(hpcimb, strings.Fields(flags), "ranks.hpcimb")...).stdout, want, flags)
	}
	w.run(hpcimb, "run", "--quiet", "-o", "single", "--memory", "--", w.compile("gcc", "../memory/shapes.c"), "ranks")
	assert.Regexp(t, `main > hold +30.0 MB +10.0 MB +-20.0 MB`, w.run(hpcimb, "diff", "ranks.hpcimb", "single").stdout)
}

func TestMemoryOfProcessesThatForkExecOrAreKilled(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.compile("gcc", "../memory/shapes.c")
	r := w.measureMemory(program, "children")
	assert.Equal(t, []int64{31e6, 2, 51e6},
		[]int64{r.Heaviest.Peak.Bytes, int64(r.Heaviest.Processes), r.Allocated.Bytes})

	w = newWorkspace(t)
	r = w.measureMemory(program, "exec")
	assert.Equal(t, []int64{10000300, 10000300, 2e6}, []int64{r.Heaviest.Peak.Bytes, r.Leaked.Bytes, r.StillLive.Bytes})
	assert.Equal(t, []string{"exec", "exit"}, r.Heaviest.Endings)

	w.try(hpcimb, "run", "--quiet", "-o", "killed", "--memory", "--", program, "killed")
	r = w.memory("killed")
	assert.Equal(t, []int64{50e6, 0, 50e6},
		[]int64{r.Heaviest.Peak.Bytes, r.Heaviest.NeverFreed.Bytes, r.StillLive.Bytes})
	assert.Contains(t, w.run(hpcimb, "report", "killed", "--view", "memory").stdout,
		"Still live when last seen, in a process that was killed")
}

func TestMemorySaysWhyThereIsNone(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	own := w.compile("gcc", "../memory/own.c")
	w.run(hpcimb, "link", "--", "gcc", "-static", "-o", "static", source("../memory/shapes.c"))
	for folder, c := range map[string]struct {
		command []string
		want    string
	}{
		"plain":  {[]string{"--", "sleep", "0.05"}, "run --memory"},
		"own":    {[]string{"--memory", "--", own}, "a malloc of its own"},
		"linked": {[]string{"--memory", "--", "./static", "sampled"}, "statically linked"},
		"leak":   {[]string{"--memory", "--", w.hazard("gcc -fsanitize=leak", "sanitized")}, "a sanitizer"},
	} {
		w.run(words(hpcimb, "run", "--quiet", "-o", folder, c.command)...)
		o := w.try(hpcimb, "report", folder, "--view", "memory")
		assert.Equal(t, 1, o.status, folder)
		assert.Contains(t, o.stderr, c.want, folder)
	}
}
