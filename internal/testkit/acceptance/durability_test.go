//go:build linux && amd64

package acceptance

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

const victimSource = "../hazards/endings/victim.c"

func (w *workspace) victim() string { return w.compile("gcc -pthread", victimSource) }

func TestAbruptEndKeepsAllButTheLastSecond(t *testing.T) {
	t.Parallel()
	const seconds = 2.0
	for _, c := range []struct {
		way    string
		status int
		signal syscall.Signal
		lost   float64 // a second, and some delay of the observer on a busy machine
	}{
		{"SIGKILL", -1, syscall.SIGKILL, 1.3},
		{"SIGTERM", -1, syscall.SIGTERM, 1.3},
		{"crash", -1, syscall.SIGSEGV, 1.3},
		{"_exit", 3, 0, 0.3},
	} {
		t.Run(c.way, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			o := w.try(words(hpcimb, "run", "--quiet", "-o", "measured", "--", w.victim(), c.way, seconds)...)
			assert.Equal(t, c.status, o.status, o.stderr)
			assert.Equal(t, c.signal, o.signal)
			assert.Greater(t, w.export("measured").under("main", "labour").wall(), seconds-c.lost)
			assert.Contains(t, w.warnings("measured"), "truncated")
		})
	}
}

func TestMPIAbortKeepsAllButTheLastSecond(t *testing.T) {
	t.Parallel()
	const seconds, lost = 1.8, 1.3
	// A lone rank of MPICH leaves through exit, and nobody kills it.
	for runtime, ranks := range map[parallelRuntime]int{openMPI: 2, mpich: 1} {
		t.Run(runtime.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			program := w.compile(runtime.compiler, victimSource)
			o := w.try(words(hpcimb, "run", "--quiet", "-o", "measured", "--", w.launch(runtime, ranks), program,
				"abort", seconds)...)
			assert.NotZero(t, o.status)
			rows := w.export("measured").under("main", "labour")
			for rank := range ranks {
				assert.Greater(t, rows.where(func(r row) bool { return r.rank == rank }).wall(), seconds-lost,
					"rank %d", rank)
			}
			assert.Contains(t, w.warnings("measured"), "truncated")
		})
	}
}

func TestOrdinaryEndIsNotTruncated(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"return", "quick_exit", "daemon", "execve"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			folder, _ := w.measure(words(w.victim(), way, 0.25))
			assert.Greater(t, w.export(folder).wall(), 0.24)
			assert.NotContains(t, w.warnings(folder), "truncated")
		})
	}
}

// dash, which is sh on Debian, always leaves through _exit.
func TestShellScriptIsNotTruncated(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure([]string{"sh", "-c",
		`i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; "$0" return 0.05; :`, w.victim()})
	assert.NotContains(t, w.warnings(folder), "truncated")
}

func TestPythonPoolIsWhole(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "python3")
	w := newWorkspace(t)
	folder, _ := w.measure([]string{"python3", source("../hazards/endings/pool.py")})
	assert.Greater(t, w.export(folder).cpu(), 4*0.15*0.95)
	assert.NotContains(t, w.warnings(folder), "truncated")
}
