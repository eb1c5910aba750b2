//go:build linux && amd64

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// hazard builds a program of testdata/hazards with the flags on its first line.
func (w *workspace) hazard(compiler, name string) string {
	w.t.Helper()
	file := "../hazards/" + name + ".c"
	text, err := os.ReadFile(source(file))
	require.NoError(w.t, err)
	first, _, _ := strings.Cut(string(text), "\n")
	return w.compile(compiler, file, strings.Fields(strings.TrimPrefix(first, "// build:"))...)
}

// startHazard starts a program that must print OK. The function that it returns waits for the
// program, and gives the time that its stacks cover.
func (w *workspace) startHazard(program, folder string, flags ...string) (finish func() (seconds float64)) {
	wait := w.start(w.command(words(hpcimb, "run", "--quiet", "-o", folder, flags, "--", program)...))
	return func() float64 {
		w.t.Helper()
		o := wait()
		assert.Zero(w.t, o.status, "%s: signal %d\n%s", folder, o.signal, o.stderr)
		assert.Equal(w.t, "OK\n", o.stdout, folder)
		name := filepath.Base(program)
		if name != "fsize_limit" && name != "limits" { // these forbid the agent to go on
			assert.NotContains(w.t, o.stderr, "hpcimb", folder)
		}
		if name == "fsize_limit" || len(w.glob(folder+"/*.samples")) == 0 {
			return 0
		}
		return w.export(folder).where(func(r row) bool { return len(r.path) > 1 }).wall()
	}
}

// hazardNames lists the programs of testdata/hazards.
func hazardNames(t *testing.T) (names []string) {
	t.Helper()
	files, err := filepath.Glob(source("../hazards/*.c"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".c"))
	}
	return names
}

// leastCovered is a third of the seconds for which the shortest hazard computes or sleeps. Hazards count their
// computing in CPU time, so a busy machine takes none of it away.
const leastCovered = 0.02

func TestHazardsAreUnharmedAndMeasured(t *testing.T) {
	t.Parallel()
	events := []string{"--event", "page-faults", "--rate", "2000"}
	probe := newWorkspace(t).try(words(hpcimb, "run", "--quiet", events, "--", "true")...)
	if probe.status != 0 {
		t.Log("perf events are not tried: " + probe.stderr)
	}
	for _, name := range hazardNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			program := w.hazard("gcc", name)
			runs := map[string]func() float64{"timer": w.startHazard(program, "timer")}
			// Perf events need a queued signal, and all of those kill once they are reset.
			if probe.status == 0 && name != "reset_bare" {
				runs["events"] = w.startHazard(program, "events", events...)
			}
			if name != "reset_bare" { // as does SIGPROF
				runs["prof"] = w.startHazard(program, "prof", "--signal", "prof")
			}
			for source, finish := range runs {
				covered := finish()
				if name == "dlopen_runpath" || name == "fsize_limit" { // too brief, and cannot write
					continue
				}
				assert.Greater(t, covered, leastCovered, source)
			}
		})
	}
}

// everything asks for all that the agent can record beside the heap.
var everything = []string{"--counters=20ms", "--trace", "loops,tasks"}

func TestHazardsAreUnharmedWithEverythingOn(t *testing.T) {
	t.Parallel()
	for _, name := range hazardNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			program := w.hazard("gcc", name)
			w.startHazard(program, "exact", words(everything, "--memory-period", "1")...)()
			if name == "heap_storm" { // the others allocate so little that --memory records every block too
				w.startHazard(program, "sampled", "--memory")()
			}
		})
	}
}

func TestSanitizedProgramsAreUnharmedAndMeasured(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"gcc", "clang"} {
		for _, sanitizer := range []string{"address", "thread", "leak"} {
			t.Run(compiler+"/"+sanitizer, func(t *testing.T) {
				t.Parallel()
				w := newWorkspace(t)
				program := w.hazard(compiler+" -fsanitize="+sanitizer, "sanitized")
				if alone := w.try(program); alone.status != 0 { // older ones fail with much address randomisation
					t.Skip("the sanitizer does not work on this machine: " + alone.stderr)
				}
				withMemory := w.startHazard(program, "memory", words(everything, "--memory")...)
				assert.Greater(t, w.startHazard(program, "measured")(), leastCovered)
				assert.Greater(t, withMemory(), leastCovered)
			})
		}
	}
}

func TestGoProgramWithCgoIsUnharmed(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("CGO_ENABLED=1")
	w.run("go", "build", "-o", "cgo", source("../hazards/cgo/main.go"))
	w.startHazard(w.path("cgo"), "measured")()
}
