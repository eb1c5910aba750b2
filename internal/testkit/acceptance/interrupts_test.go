//go:build linux && amd64

package acceptance

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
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

// threadFiles reads a file in /proc for each thread of a process.
func threadFiles(pid int, name string) (texts []string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, name))
	for _, path := range paths {
		text, _ := os.ReadFile(path) // the thread may have ended
		texts = append(texts, string(text))
	}
	return texts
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
		return slices.ContainsFunc(threadFiles(cmd.Process.Pid, "syscall"), func(call string) bool {
			return strings.HasPrefix(call, fmt.Sprint(unix.SYS_WRITE, " 0x2 "))
		})
	}, hangTimeout, 10*time.Millisecond)
	return cmd.Process.Pid, func() *os.ProcessState {
		_, _ = io.Copy(io.Discard, notes)
		_ = cmd.Wait()
		return cmd.ProcessState
	}
}

// busyThread matches the status in /proc of a thread that runs, is about to, or has a signal to take.
var busyThread = regexp.MustCompile(`State:\t[RD]|Pnd:\t0*[1-9a-f]`)

// awaitIdle returns once a process has ended, or has nothing more to do of its own accord.
func (w *workspace) awaitIdle(pid int) {
	// Threads are read in turn, so work that passes from one to another can escape a single look.
	const enoughLooks = 3
	idleLooks := 0
	require.Eventually(w.t, func() bool {
		idleLooks++
		for _, status := range threadFiles(pid, "status") {
			if busyThread.MatchString(status) && !strings.Contains(status, "State:\tZ") {
				idleLooks = 0
			}
		}
		return idleLooks == enoughLooks
	}, hangTimeout, 5*time.Millisecond)
}

func TestAKilledExportLeavesNothingHidden(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prlimit")
	export := []string{hpcimb, "export", "in", "--format", "folded", "-o", "out/"}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		for _, descriptors := range []int{1000, 32} { // with too few, the files need a folder to wait in
			w := newWorkspace(t)
			w.manyRanks(64)
			pid, release := w.stalled(words("prlimit", fmt.Sprint("--nofile=", descriptors), export)...)
			require.NoError(t, syscall.Kill(pid, signal))
			w.awaitIdle(pid) // so it has taken note of the signal
			assert.False(t, release().Success(), signal)
			left := strings.Join(w.glob("*"), " ")
			if signal == syscall.SIGKILL {
				assert.Regexp(t, `^(hpcimb-\w+\.incomplete )?in$`, left)
			} else {
				assert.Equal(t, "in", left, signal)
			}
		}
	}
}

// oldDatabase makes out/db, and a folder "big" whose database takes a while to write.
func (w *workspace) oldDatabase() string {
	require.NoError(w.t, os.Mkdir(w.path("out"), 0o777))
	require.NoError(w.t, os.Mkdir(w.path("big"), 0o777))
	w.run(hpcimb, "merge", w.write("small", "main;solve 1\n"), "-o", "out/db")
	for rank := range 4 {
		var text strings.Builder
		for i := range 3000 {
			fmt.Fprintf(&text, "main;f%d;g%x %d\n", i%100, i*2654435761+rank, 1+i%97)
		}
		w.write(fmt.Sprintf("big/%d.folded", rank), text.String())
	}
	return w.read("out/db")
}

// signalOnOpen runs a command, and has the kernel send it a signal as it opens a file in a folder, after so many
// earlier ones. A test that watched for that moment could be too late on a busy machine.
func (w *workspace) signalOnOpen(folder string, earlier int, signal syscall.Signal, argv ...string) outcome {
	w.t.Helper()
	watch, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	require.NoError(w.t, err)
	defer func() { _ = unix.Close(watch) }()
	_, err = unix.InotifyAddWatch(watch, w.path(folder), unix.IN_OPEN)
	require.NoError(w.t, err)
	set := func(setting, value int) {
		_, err := unix.FcntlInt(uintptr(watch), setting, value)
		require.NoError(w.t, err)
	}

	// The command is stopped before it starts and at each earlier file, while the next signal is chosen.
	cmd := w.command(words("sh", "-c", `kill -STOP $$; exec "$@"`, "sh", argv)...)
	wait := w.start(cmd)
	set(unix.F_SETFL, unix.O_ASYNC)
	set(unix.F_SETOWN, cmd.Process.Pid)
	for _, next := range append(slices.Repeat([]syscall.Signal{syscall.SIGSTOP}, earlier), signal) {
		const stoppedOrEnded = unix.WSTOPPED | unix.WEXITED | unix.WNOWAIT
		require.NoError(w.t, unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), stoppedOrEnded, nil))
		set(unix.F_SETSIG, int(next))
		require.NoError(w.t, cmd.Process.Signal(syscall.SIGCONT))
	}
	return wait()
}

func TestAnInterruptedMergeLeavesTheOldDatabase(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	old := w.oldDatabase()
	w = w.with("TMPDIR=" + w.path("out"))
	probe, err := os.OpenFile(w.path("out"), os.O_WRONLY|unix.O_TMPFILE, 0o600)
	signals := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}
	if err == nil { // elsewhere a kill cannot but leave a temporary file
		signals = append(signals, syscall.SIGKILL)
		require.NoError(t, probe.Close())
	}
	const oldFile, newFile = 0, 1 // the order in which a merge opens them
	merge := words(hpcimb, "merge", "big", "--threshold", "0", "-o", "out/db")
	for _, signal := range signals {
		w.write("out/db", old)
		assert.NotZero(t, w.signalOnOpen("out", oldFile, signal, merge...).status, signal)
		assert.True(t, w.read("out/db") == old, "%v before the merge: the database has changed", signal)

		// A merge that is writing may finish before it heeds a signal, and must then say that it did.
		if w.signalOnOpen("out", newFile, signal, merge...).status == 0 {
			assert.NotEqual(t, syscall.SIGKILL, signal)
			assert.Equal(t, 4, w.report("out/db").Workers, signal)
		} else {
			assert.True(t, w.read("out/db") == old, "%v while writing: the database has changed", signal)
		}
		assert.Equal(t, []string{"out/db"}, w.glob("out/*"), signal)
	}
}

func TestAFullDiskLeavesTheOldDatabase(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	old := w.oldDatabase()
	o := w.with("TMPDIR="+w.path("out")).try("sh", "-c",
		`ulimit -f 8; exec "$0" merge big --threshold 0 -o out/db`, hpcimb)
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "out/db")
	assert.Equal(t, old, w.read("out/db"))
	assert.Equal(t, []string{"out/db"}, w.glob("out/*"))
}
