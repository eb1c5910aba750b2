//go:build linux && amd64

package acceptance

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/tune"
)

const triangle = "../openmp/tune_triangle.c"

func (w *workspace) tune(args ...any) (r tune.Result, o outcome) {
	w.t.Helper()
	o = w.run(words(hpcimb, "tune", "--format", "json", "--seed", 1, words(args...))...)
	require.NoError(w.t, json.Unmarshal([]byte(o.stdout), &r), o.stdout)
	assert.Empty(w.t, w.glob("hpcimb-tune-*"))
	return r, o
}

func TestTuneFindsAScheduleForATriangle(t *testing.T) {
	w := newWorkspace(t).with("OMP_SCHEDULE=static")
	r, o := w.tune("--budget", 100, "--", w.compile(libgomp.compiler, triangle))
	assert.Contains(t, o.stderr, "many times, for at most 100 runs")
	assert.NotContains(t, o.stdout+o.stderr, "rows done")
	require.Equal(t, tune.Faster, r.Outcome, o.stdout)
	assert.Regexp(t, `^(dynamic|guided|static,)`, r.Recommendation.Setting["OMP_SCHEDULE"])
	assert.Regexp(t, `(?m)^export OMP_SCHEDULE=\w+`, w.run(hpcimb, "tune", "--resume", r.File).stdout)
}

func TestTuneKnowsWhetherTheScheduleMatters(t *testing.T) {
	t.Parallel()
	const fixed = "-DSCHEDULE=dynamic"
	for name, c := range map[string]struct {
		build func(w *workspace) []string
		codes string
	}{
		"libgomp fixed": {func(w *workspace) []string {
			return words(w.compile(libgomp.compiler, triangle, "-DSCHEDULE=static"))
		}, "no_runtime_schedule"},
		"libomp fixed": {func(w *workspace) []string {
			return words(w.compile(libomp.compiler, triangle, fixed))
		}, "no_runtime_schedule"},
		"libomp runtime": {func(w *workspace) []string { return words(w.compile(libomp.compiler, triangle)) }, ""},
		"no OpenMP":      {func(w *workspace) []string { return words(w.compile("gcc", triangle)) }, "no_openmp"},
		"static": {func(w *workspace) []string {
			return words("sh", "-c", w.compile(libgomp.compiler, triangle, "-static"))
		}, "openmp_unknown"},
		"library behind a script": {func(w *workspace) []string {
			return words("sh", "-c", w.compile("gcc", triangle, "-Dmain=unused", "-Wl,--no-as-needed",
				w.compile(libgomp.compiler, triangle, "-shared", "-fPIC"))+" > log 2>&1")
		}, ""},
		"ranks on the same CPUs": {func(w *workspace) []string {
			return words(w.launch(mpich, 2), w.compile(libgomp.compiler, triangle, fixed))
		}, "no_runtime_schedule shared_cpus"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			r, _ := w.tune("--budget", 1, "--", c.build(w))
			var codes []string
			for _, warning := range r.Warnings {
				codes = append(codes, warning.Code)
			}
			assert.Equal(t, c.codes, strings.Join(codes, " "))
		})
	}
}

func TestTunedVariablesReachOtherHosts(t *testing.T) {
	w := newWorkspace(t)
	w.tune("--budget", 3, "--no-default-knobs", "--knob", `A=x\,y z`, "--", w.remotely(openMPI), "sh", "-c",
		`echo "[$A]" >> `+w.path("seen"))
	assert.Equal(t, strings.Repeat("[]\n", 4)+strings.Repeat("[x,y z]\n", 2), w.read("seen"))
}

// modal fails, hangs or succeeds as it is told.
const modal = `#!/bin/sh
case $1 in
bad) echo "no such mode" >&2; exit 3 ;;
hang) trap 'echo asked > ended; exit' TERM; sleep 600 & echo $! > pid.new; mv pid.new pid; wait ;;
esac
`

func (w *workspace) checkHangEnded() {
	w.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(w.read("pid")))
	require.NoError(w.t, err)
	assert.ErrorIs(w.t, syscall.Kill(pid, 0), syscall.ESRCH)
	assert.Equal(w.t, "asked\n", w.read("ended"))
}

func TestTuneSkipsWhatFailsOrHangs(t *testing.T) {
	w := newWorkspace(t)
	script := w.write("modal", modal)
	r, _ := w.tune("--budget", 8, "--no-default-knobs", "--knob", "MODE=good,bad,hang,fine", "--", script, "{MODE}")
	byMode := map[string]tune.Tried{}
	for _, s := range r.Settings {
		byMode[s.Setting["MODE"]] = s
	}
	assert.Equal(t, 3, byMode["bad"].ExitStatus)
	assert.Equal(t, []string{"no such mode"}, byMode["bad"].Output)
	assert.Equal(t, tune.TimedOut, byMode["hang"].Status)
	assert.Equal(t, tune.Succeeded, byMode["fine"].Status)
	w.checkHangEnded()
	assert.Contains(t, w.run(hpcimb, "tune", "--resume", r.File).stdout, "MODE=bad failed (exit status 3)")

	o := w.try(hpcimb, "tune", "--", script, "bad")
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "no such mode")
}

func TestAnInterruptedTuneKeepsItsResults(t *testing.T) {
	t.Parallel()
	for _, number := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		w := newWorkspace(t)
		cmd := w.command(hpcimb, "tune", "--budget", "12", "--timeout", "1h", "--strategy", "exhaustive",
			"--no-default-knobs", "--knob", "MODE=good,fine,hang", "--", w.write("modal", modal), "{MODE}")
		wait := w.start(cmd)
		require.Eventually(t, func() bool {
			_, err := os.Stat(w.path("pid"))
			return err == nil
		}, hangTimeout, 5*time.Millisecond)
		require.NoError(t, cmd.Process.Signal(number))
		o := wait()
		assert.Equal(t, 1, o.status)
		assert.Contains(t, o.stdout, "MODE=fine")
		assert.Contains(t, o.stdout, "hpcimb tune --resume modal.tune.jsonl")
		w.checkHangEnded()

		before := w.read("modal.tune.jsonl")
		w.write("modal", "#!/bin/sh\n")
		w.run(hpcimb, "tune", "--resume", "modal.tune.jsonl")
		added, kept := strings.CutPrefix(w.read("modal.tune.jsonl"), before)
		assert.True(t, kept)
		assert.Contains(t, added, `{"MODE":"hang"},"status":"ok"`)
		assert.NotContains(t, added, `"phase":"warm-up"`)
	}
}
