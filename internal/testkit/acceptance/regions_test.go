//go:build linux && amd64

package acceptance

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/regions"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// namedRegions returns the regions view, by paths joined with ";", and with only the warnings about regions.
func (w *workspace) namedRegions(input string, flags ...string) (map[string]*regions.Region, *regions.Report) {
	w.t.Helper()
	var report regions.Report
	w.decode(&report, "report", input, "--view", "regions", flags)
	report.Warnings = slices.DeleteFunc(report.Warnings, func(w cct.Warning) bool {
		return !strings.HasSuffix(w.Code, "_regions") && !strings.HasPrefix(w.Message, "the regions of")
	})
	byPath := map[string]*regions.Region{}
	for _, r := range report.Regions {
		byPath[strings.Join(r.Path, ";")] = r
	}
	return byPath, &report
}

// assertNoMisuse expects no warning that the program misused its regions. One that a kill cut them short may stand.
func assertNoMisuse(t *testing.T, report *regions.Report) {
	t.Helper()
	misuses := slices.DeleteFunc(slices.Clone(report.Warnings), func(w cct.Warning) bool {
		return !strings.Contains(w.Code, "regions")
	})
	assert.Empty(t, misuses)
}

func regionCounts(all map[string]*regions.Region) map[string]int64 {
	counts := map[string]int64{}
	for path, r := range all {
		counts[path] = r.Count
	}
	return counts
}

// parentsOf lists the frames directly above the first with a name.
func (rows table) parentsOf(name string) []string {
	return rows.where(func(r row) bool { return slices.Index(r.path, name) > 0 }).distinct(func(r row) string {
		return r.path[slices.Index(r.path, name)-1]
	})
}

func TestRegionsStandWhereTheyWereOpened(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure([]string{w.compile("gcc -fopenmp", "regions.c", includeHeader())})
	all, report := w.namedRegions(folder)
	assert.Equal(t, map[string]int64{"helped": 10, "first": 1, "first;second": 1, "recursive": 100, "MPI_Barrier": 1,
		"asleep": 1, "moved": 1, "both": 1, "both;uneven": 20}, regionCounts(all))
	assertNoMisuse(t, report)
	assert.Len(t, all["moved"].Workers, 2)
	assert.GreaterOrEqual(t, all["asleep"].MaxSeconds, 0.499)
	assert.GreaterOrEqual(t, all["both;uneven"].MaxSeconds, 0.59)
	second, _ := w.namedRegions(folder, "--workers", "1")
	assert.Equal(t, map[string]int64{"moved": 0, "both": 0, "both;uneven": 10}, regionCounts(second))

	rows := w.export(folder)
	assert.Equal(t, []string{"loop at regions.c:28"}, rows.parentsOf("helped"))
	assert.Equal(t, []string{"first", "overlap"}, rows.parentsOf("second"))
	assert.Equal(t, []string{"hand_over", "take_over"}, rows.parentsOf("moved"))
	assert.Equal(t, []string{"descend"}, rows.parentsOf("recursive"))
	assert.Equal(t, []string{"0.0", "0.1"}, rows.under("main", "team", "both", "loop at", "uneven", "burn").workers())
	assert.Greater(t, rows.under("doze", "asleep", "usleep").wall(), 0.03)
	barrier := rows.under("MPI_Barrier")
	assert.Greater(t, barrier.doing("work").wall(), barrier.wall()/2)
	assert.Contains(t, w.run(hpcimb, "report", folder, "--view", "top-down", "--focus", "descend").stdout,
		"recursive (region)")
	w.run(hpcimb, "plot", folder, "--context", "uneven", "-o", "uneven.svg")
}

func TestHeaderIsCleanAndBindsInEveryKindOfProgram(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	testenv.Need(t, "gcc", "g++", "clang", "clang++", "gfortran")
	w.run(hpcimb, "header", "-o", "hpcimb.h")
	w.run(hpcimb, "header", "-o", "hpcimb.f90")
	strict := strings.Fields("-g -I. -Wall -Wextra -Wpedantic -Wshadow -Werror")
	for _, flags := range []string{"gcc", "clang", "clang -DHPCIMB_DISABLE", "clang -U__linux__"} {
		w.run(words(strings.Fields(flags), "-std=c99", strict, "-fsyntax-only",
			w.write("empty.c", "#include \"hpcimb.h\"\nint main(void) { return 0; }\n"))...)
	}
	guard := source("regions.cpp")
	for _, c := range []struct {
		build  []string
		counts map[string]int64
		path   []string
	}{
		{words("g++", "-std=c++11", "-O0", "-fno-pie", "-no-pie", strict, guard),
			map[string]int64{"thrown": 5, "member": 5}, []string{"fail", "thrown"}},
		{words(hpcimb, "link", "--", "clang++", "-std=c++11", "-O2", "-static", strict, guard),
			map[string]int64{"thrown": 5, "member": 5}, []string{"fail", "thrown"}},
		{words("gfortran", "-std=f2003", "-O2", strict, "hpcimb.f90", source("regions.f90")),
			map[string]int64{"solve": 5}, []string{"loop at", "solve"}},
	} {
		w.run(words(c.build, "-o", "app")...)
		w.run("./app")
		folder, _ := w.measure([]string{"./app"})
		all, report := w.namedRegions(folder)
		assert.Equal(t, c.counts, regionCounts(all), c.build)
		assertNoMisuse(t, report)
		assert.Greater(t, w.export(folder).under(c.path...).wall(), 0.04, c.build)
	}
}

func TestMisusedRegionsAreWarnedOf(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure([]string{w.hazard("gcc", "region_misuse")})
	warnings := w.warnings(folder)
	assert.Contains(t, warnings, "unbalanced_regions")
	assert.Contains(t, warnings, "too_many_regions")
	all, _ := w.namedRegions(folder)
	assert.EqualValues(t, 2, all["[unnamed region]"].Count)
	assert.Greater(t, all["[other regions]"].Count, int64(990000))
	assert.NotContains(t, w.run(hpcimb, "report", folder, "--view", "regions").stdout, "\033")
}

func TestKilledProgramKeepsItsRegions(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	w := newWorkspace(t)
	w.run("gcc", includeHeader(), "-o", "killed", w.write("killed.c", `#include <signal.h>
		#include <unistd.h>
		#include "hpcimb.h"
		int main(void) {
		  hpcimb_region_start("open");
		  for (int i = 0; i < 1000000; i++) hpcimb_region_stop(hpcimb_region_start("brief"));
		  sleep(2), raise(SIGKILL);
		}`))
	w.try(hpcimb, "run", "--quiet", "-o", "m", "--", "./killed")
	all, report := w.namedRegions("m")
	require.Equal(t, map[string]int64{"open": 1, "open;brief": 1000000}, regionCounts(all))
	assert.Greater(t, all["open"].MaxSeconds, 0.5)
	assertNoMisuse(t, report)
}
