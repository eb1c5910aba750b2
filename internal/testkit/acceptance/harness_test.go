//go:build linux && amd64

package acceptance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// patience only ends a command that hangs; no test depends on its value.
const patience = 5 * time.Minute

// Set once by TestMain.
var (
	hpcimb   string // the built command
	checkout string // the top of the source tree
	scratch  string // lasts as long as the tests: the agent's cache, and built programs
)

func TestMain(m *testing.M) {
	os.Exit(testenv.Isolate(func() int {
		if err := setUp(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		defer removeOpenMPMarks(openMPMarks())
		return m.Run()
	}))
}

// openMPMarks lists the files by which LLVM's OpenMP runtime registers this user's processes, whatever TMPDIR says.
func openMPMarks() []string {
	marks, _ := filepath.Glob(fmt.Sprintf("/dev/shm/__KMP_REGISTERED_LIB_*_%d", os.Getuid()))
	return marks
}

// removeOpenMPMarks removes the new ones whose process is gone. A process that is killed leaves its own.
func removeOpenMPMarks(old []string) {
	for _, mark := range openMPMarks() {
		fields := strings.Split(mark, "_")
		pid, err := strconv.Atoi(fields[len(fields)-2])
		if err == nil && !slices.Contains(old, mark) && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.Remove(mark)
		}
	}
}

func setUp() (err error) {
	// In the background or under nohup, the commands would inherit that these are ignored.
	for _, number := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
	if checkout, err = filepath.Abs("../../.."); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp("", "scratch-"); err != nil {
		return err
	}
	hpcimb, err = buildCommand("hpcimb")
	return err
}

// buildCommand builds hpcimb under a name, with NAME=VALUE settings, and returns its path.
func buildCommand(name string, settings ...string) (string, error) {
	path := filepath.Join(scratch, name)
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/hpcimb")
	build.Dir, build.Env = checkout, append(os.Environ(), settings...)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build hpcimb: %w\n%s", err, output)
	}
	return path, nil
}

// noteSources makes `go test` drop its cached result when any source changes. It
// knows only of the files that the tests themselves look at.
var noteSources = sync.OnceValue(func() error {
	return filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != checkout && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return nil
	})
})

// A workspace is an empty folder and an environment in which one test runs commands.
type workspace struct {
	t   *testing.T
	dir string
	env []string // of two settings of a variable, the later wins
}

// newWorkspace leaves out the variables by which a surrounding job or the
// developer's settings would change a result.
func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	testenv.Need(t, "cc")
	require.NoError(t, noteSources())
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"HPCIMB_", "OMP_", "GOMP_", "KMP_", "OMPI_", "PMI", "SLURM_",
			"PBS_", "LSB_"},
			func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	w := &workspace{t, t.TempDir(), env}
	return w.with("HPCIMB_CACHE="+filepath.Join(scratch, "cache"), "UCX_TLS=self,sm")
}

// with returns the same folder with more NAME=VALUE settings.
func (w *workspace) with(settings ...string) *workspace {
	return &workspace{w.t, w.dir, slices.Concat(w.env, settings)}
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

// write makes an executable file in the workspace, and returns its path.
func (w *workspace) write(name, text string) string {
	w.t.Helper()
	require.NoError(w.t, os.WriteFile(w.path(name), []byte(text), 0o755))
	return w.path(name)
}

func (w *workspace) read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.path(name))
	require.NoError(w.t, err)
	return string(data)
}

// glob returns the sorted names in the workspace that match a pattern.
func (w *workspace) glob(pattern string) []string {
	w.t.Helper()
	names, err := fs.Glob(os.DirFS(w.dir), pattern)
	require.NoError(w.t, err)
	return names
}

// source returns the path of a file in testdata/programs.
func source(name string) string { return filepath.Join(checkout, "testdata", "programs", name) }

var built sync.Map // from a compiler's command line to the path of what it made

// compile builds a file of testdata/programs at -O2 -g, once for all tests, and
// returns the path of the result, which is named after the file and must not be
// changed. The compiler may have flags, as in "gcc -fopenmp"; more follow the file.
func (w *workspace) compile(compiler, name string, flags ...string) string {
	w.t.Helper()
	argv := strings.Fields(compiler)
	testenv.Need(w.t, argv[0])
	argv = words(argv[0], "-O2", "-g", argv[1:], source(name), flags)
	key := strings.Join(argv, "\x00")
	if path, ok := built.Load(key); ok {
		return path.(string)
	}
	dir, err := os.MkdirTemp(scratch, "built-")
	require.NoError(w.t, err)
	path := filepath.Join(dir, strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)))
	testenv.Run(w.t, dir, words(argv, "-o", path)...)
	built.Store(key, path)
	return path
}

// command prepares a command in a process group of its own, which is killed if
// the command hangs or outlasts the test.
func (w *workspace) command(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	w.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.dir, w.env, patience
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// outcome is what a command printed, and how it ended.
type outcome struct {
	stdout, stderr string
	status         int            // -1 after a signal
	signal         syscall.Signal // 0 after an exit
}

// start starts a prepared command, and returns the function that waits for it.
// Standard output is collected unless the caller has taken it.
func (w *workspace) start(cmd *exec.Cmd) (wait func() outcome) {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	cmd.Stderr = &stderr
	require.NoError(w.t, cmd.Start())
	return func() outcome {
		w.t.Helper()
		err := cmd.Wait()
		require.NotNil(w.t, cmd.ProcessState, "%v: %v", cmd, err)
		o := outcome{stdout: stdout.String(), stderr: stderr.String(), status: cmd.ProcessState.ExitCode()}
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			o.signal = status.Signal()
		}
		return o
	}
}

// try runs a command that may fail.
func (w *workspace) try(argv ...string) outcome {
	w.t.Helper()
	return w.start(w.command(argv...))()
}

// run runs a command that must succeed.
func (w *workspace) run(argv ...string) outcome {
	w.t.Helper()
	o := w.try(argv...)
	require.Zero(w.t, o.status, "%s (signal %d)\n%s%s", strings.Join(argv, " "), o.signal, o.stdout, o.stderr)
	return o
}

// words joins strings and lists of strings into one command line.
func words(parts ...any) []string {
	var argv []string
	for _, part := range parts {
		if list, ok := part.([]string); ok {
			argv = append(argv, list...)
		} else {
			argv = append(argv, fmt.Sprint(part))
		}
	}
	return argv
}
