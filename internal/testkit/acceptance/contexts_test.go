//go:build linux && amd64

package acceptance

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/store/db"
)

// callersOf lists the distinct paths that lead to a function.
func (rows table) callersOf(function string) []string {
	return rows.where(func(r row) bool { return slices.Contains(r.path, function) }).
		distinct(func(r row) string {
			callers := slices.Clone(r.path[:slices.Index(r.path, function)])
			return strings.Join(slices.DeleteFunc(callers, func(name string) bool {
				return strings.HasPrefix(name, "loop at ")
			}), ";")
		})
}

func TestAnOpenMPBodyIsOneContextOnAllThreads(t *testing.T) {
	t.Parallel()
	for _, r := range []parallelRuntime{libgomp, libomp} {
		for _, c := range []struct {
			form, result string
			threads      int // 0 if the runtime chooses who works
		}{
			{"plain", "2", 2}, {"nested", "4", 4}, {"many_shared", "4636700", 2},
			{"dynamic_loop", "55", 0}, {"sections", "7", 0}, {"task_reduction", "55", 0},
		} {
			t.Run(r.name+"/"+c.form, func(t *testing.T) {
				w := newWorkspace(t)
				folder, o := w.measure(words(w.compile(r.compiler, "bodies.c"), c.form))
				assert.Equal(t, c.result+"\n", o.stdout)
				rows := w.export(folder)
				kernel := rows.under("main", c.form, "kernel")
				assert.InEpsilon(t, 0.2, kernel.cpu(), 0.4)
				assert.Equal(t, rows.under("kernel"), kernel)
				if c.form != "task_reduction" { // tasks run in whichever barrier a thread is in
					assert.Len(t, rows.callersOf("kernel"), 1)
				}
				if c.threads > 0 {
					assert.Len(t, kernel.workers(), c.threads)
				}
			})
		}
		t.Run(r.name+"/plug-in", func(t *testing.T) {
			w := newWorkspace(t)
			folder, o := w.measure(words(w.compile("gcc", "host.c", "-ldl"),
				w.compile(r.compiler+" -shared -fPIC", "bodies.c"), "plain"))
			assert.Equal(t, "2\n", o.stdout)
			rows := w.export(folder)
			assert.Len(t, rows.callersOf("kernel"), 1)
			assert.Equal(t, []string{"0.0", "0.1"}, rows.under("main", "plain", "kernel").workers())
		})
	}
}

func TestStacksPassAStrippedLibraryWithoutFramePointers(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	library := w.compile("gcc -shared -fPIC -fomit-frame-pointer -s", "vendor.c")
	folder, _ := w.measure(words(w.compile("gcc", "host.c", "-ldl"), library, "vendor_solve"))
	rows := w.export(folder)
	assert.InEpsilon(t, 0.2, rows.under("main", "vendor_solve", "vendor+0x", "vendor+0x").cpu(), 0.4)
	assert.Empty(t, rows.under("secret"))
}

func TestBlockedTimeIsOnItsStack(t *testing.T) {
	w := newWorkspace(t)
	folder, o := w.measure(words(w.compile("gcc", "phases.c")))
	var timed map[string]float64
	w.lastLine(o, &timed)
	require.Len(t, timed, 2)
	rows := w.export(folder)
	for function, seconds := range timed {
		blocked := rows.under("main", function).doing("blocked")
		assert.InEpsilon(t, seconds, blocked.wall(), 0.5, function)
		assert.Less(t, blocked.cpu(), seconds/4, function)
	}
	assert.InEpsilon(t, 0.2, rows.under("main", "compute").doing("work").cpu(), 0.4)
}

func TestNoTracesKeepsTheCosts(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for flag, traced := range map[string]bool{"--no-traces=false": true, "--no-traces": false} {
		folder, _ := w.measure(words(w.compile("gcc", "spin.c"), 0.2), flag)
		w.run(hpcimb, "merge", folder, "-o", "db")
		assert.InEpsilon(t, 0.2, w.export("db").under("compute").cpu(), 0.4)
		file, err := db.Open(w.path("db"))
		require.NoError(t, err)
		data, err := file.Data()
		require.NoError(t, err)
		assert.Equal(t, traced, data.Run().Traced, flag)
		require.NoError(t, file.Close())
	}
}

func TestALowerRateTakesFewerSamplesOfTheSameTime(t *testing.T) {
	w := newWorkspace(t)
	program := words(w.compile("gcc", "spin.c"), 0.4)
	usual, _ := w.measure(program)
	slow, _ := w.measure(program, "--rate", "25")
	quality := w.report(slow).Quality
	assert.InEpsilon(t, 25, quality.RateHz, 0.2)
	assert.Less(t, 2*quality.Samples, w.report(usual).Quality.Samples)
	assert.InEpsilon(t, 0.4, w.export(slow).cpu(), 0.4)
}
