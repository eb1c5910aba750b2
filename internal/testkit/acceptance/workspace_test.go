//go:build linux && amd64

package acceptance

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// hangTimeout only ends a command that hangs; no test depends on its value.
const hangTimeout = 5 * time.Minute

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
	prefixes := []string{"HPCIMB_", "OMP_", "GOMP_", "KMP_", "OMPI_", "PMI", "SLURM_", "PBS_", "LSB_"}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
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
	// A child that another test forked meanwhile would hold the file open, and then it could not be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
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

// command prepares a command in a process group of its own, which is killed if
// the command hangs or outlasts the test.
func (w *workspace) command(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.t.Context(), hangTimeout)
	w.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.dir, w.env, hangTimeout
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

// withUmask returns the words that run a command with a umask, given in octal.
func withUmask(mask string, command ...any) []string {
	return words("sh", "-c", "umask "+mask+` && exec "$@"`, "sh", words(command...))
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
