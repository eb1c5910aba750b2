//go:build linux && amd64

package acceptance

import (
	"bufio"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// startReady runs a command under hpcimb until it has printed a line. rest returns what it prints after that.
func (w *workspace) startReady(command ...string) (pid int, rest func() string) {
	w.t.Helper()
	cmd := w.command(words(hpcimb, "run", "-q", "--", command)...)
	output, writer, err := os.Pipe()
	require.NoError(w.t, err)
	require.NoError(w.t, output.SetReadDeadline(time.Now().Add(patience)))
	cmd.Stdout = writer
	wait, lines := w.start(cmd), bufio.NewReader(output)
	require.NoError(w.t, writer.Close())
	_, err = lines.ReadString('\n')
	require.NoError(w.t, err)
	return cmd.Process.Pid, func() string {
		defer output.Close()
		text, err := io.ReadAll(lines)
		require.NoError(w.t, err)
		wait()
		return string(text)
	}
}

func TestSignalsToTheJobReachAProgramThatLeadsItsOwnGroup(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "timeout")
	w := newWorkspace(t)
	pid, rest := w.startReady("timeout", "1h", "sh", "-c",
		`trap 'echo ended; exit' TERM; echo; while :; do sleep 0.01; done`)
	require.NoError(t, syscall.Kill(-pid, syscall.SIGTERM))
	assert.Contains(t, rest(), "ended")
}

func TestABurstOfSignalsToTheJobIsNotDoubled(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "python3")
	const burst, last = 40, 41 // real-time signals, which queue, and of which the lower come first
	const script = `import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [40, 41])
print(flush=True)
count = 0
while signal.sigwaitinfo([40, 41]).si_signo == 40:
    count += 1
print(count)`
	pid, rest := newWorkspace(t).startReady("python3", "-c", script)
	for range 5 {
		require.NoError(t, syscall.Kill(-pid, burst))
	}
	require.NoError(t, syscall.Kill(pid, last))
	assert.Equal(t, "5\n", rest())
}

func TestASignalToTheParentReachesTheParent(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	const outer = `trap ': >got' USR1; "$0" run -q -- sh -c "$1" & until wait; do :; done`
	const inner = `kill -USR1 $PPID; until test -e got; do sleep 0.01; done; echo done`
	assert.Equal(t, "done\n", w.run("sh", "-c", outer, hpcimb, inner).stdout)
}

func TestAProgramThatStopsItselfGivesTheTerminalBack(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "script", "bash")
	w := newWorkspace(t)
	job := w.write("job.sh",
		`set -m; "$1" run -q -- sh -c 'kill -TSTP $$; echo resumed'; echo "status $?"; fg >/dev/null`)
	o := w.run("script", "-qec", "bash "+job+" "+hpcimb, "/dev/null")
	assert.Regexp(t, `(?s)status 148.*resumed`, o.stdout)
}
