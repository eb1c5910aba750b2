//go:build linux && amd64

package acceptance

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// manyRanks writes the stacks of a small job.
func (w *workspace) manyRanks(ranks int) {
	require.NoError(w.t, os.Mkdir(w.path("in"), 0o700))
	for rank := range ranks {
		w.write(fmt.Sprintf("in/rank%d.folded", rank), "main;solve 3\n")
	}
}

// stalled starts an export to a folder, and returns once every file is written. The export is then held up
// by its closing note, for which the pipe has no room until release is called.
func (w *workspace) stalled(argv ...string) (pid int, release func() *os.ProcessState) {
	notes, full, err := os.Pipe()
	require.NoError(w.t, err)
	size, err := unix.FcntlInt(full.Fd(), unix.F_GETPIPE_SZ, 0)
	require.NoError(w.t, err)
	_, err = full.Write(make([]byte, size))
	require.NoError(w.t, err)
	cmd := w.command(argv...)
	cmd.Stderr = full
	require.NoError(w.t, cmd.Start())
	require.NoError(w.t, full.Close())
	require.Eventually(w.t, func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", cmd.Process.Pid))
		return slices.ContainsFunc(threads, func(path string) bool {
			call, _ := os.ReadFile(path)
			return strings.HasPrefix(string(call), fmt.Sprint(unix.SYS_WRITE, " 0x2 "))
		})
	}, patience, 10*time.Millisecond)
	return cmd.Process.Pid, func() *os.ProcessState {
		_, _ = io.Copy(io.Discard, notes)
		_ = cmd.Wait()
		return cmd.ProcessState
	}
}

func TestAKilledExportLeavesNothingHidden(t *testing.T) {
	testenv.Need(t, "prlimit")
	export := []string{hpcimb, "export", "in", "--format", "folded", "-o", "out/"}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		for _, descriptors := range []int{1000, 32} { // with too few, the files need a folder to wait in
			w := newWorkspace(t)
			w.manyRanks(64)
			pid, release := w.stalled(words("prlimit", fmt.Sprint("--nofile=", descriptors), export)...)
			require.NoError(t, syscall.Kill(pid, signal))
			state := release()
			left := strings.Join(w.glob("*"), " ")
			switch {
			case state.Success(): // the signal is ignored here, or came too late
				assert.Equal(t, "in out", left)
				assert.Len(t, w.glob("out/*"), 64)
			case signal == syscall.SIGKILL:
				assert.Regexp(t, `^(hpcimb-\w+\.incomplete )?in$`, left)
			default:
				assert.Equal(t, "in", left, signal)
			}
		}
	}
}
