//go:build linux && amd64

package acceptance

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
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
	require.NoError(w.t, output.SetReadDeadline(time.Now().Add(hangTimeout)))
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

// catchable lists the signals that neither stop a process nor belong to glibc.
func catchable() (numbers []syscall.Signal) {
	others := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU,
		32, 33}
	for number := syscall.Signal(1); number <= 64; number++ {
		if !slices.Contains(others, number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func TestHpcimbSurvivesWhatWasIgnored(t *testing.T) {
	t.Parallel()
	inBothBuilds(t, func(t *testing.T, command string) {
		w := newWorkspace(t)
		program := w.compile("gcc", "inherited.c")
		var send strings.Builder
		for _, number := range catchable() {
			fmt.Fprintf(&send, "kill -%d $PPID\n", number)
		}
		w.write("program", "#!/bin/sh\n(\n"+send.String()+")\nexit 42\n")
		assert.Equal(t, outcome{status: 42}, w.try(program, "ignored", command, "run", "-q", "--", "./program"))

		// This compiler sends them before there is a program, and then fails.
		early := w.with("HPCIMB_CACHE="+w.path("cache"), "HPCIMB_CC="+w.path("program"))
		o := early.try(program, "ignored", command, "run", "-q", "--", "true")
		assert.Equal(t, 1, o.status, o.stderr)
		assert.Contains(t, o.stderr, "exit status 42")
	})
}

func TestDeathByASignalThatWasIgnoredOrBlocked(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("dies.c", `#include <signal.h>
int main(void) {
  sigset_t none;
  sigemptyset(&none);
  signal(SIGUSR1, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, 0);
  return raise(SIGUSR1);
}
`)
	w.run("cc", "dies.c", "-o", "dies")
	for _, kind := range []string{"ignored", "blocked"} {
		o := w.try(w.compile("gcc", "inherited.c"), kind, hpcimb, "run", "-q", "--", "./dies")
		assert.Equal(t, syscall.SIGUSR1, o.signal, kind)
	}
}

func TestEverySignalToHpcimbIsPassedOnWithItsValue(t *testing.T) {
	t.Parallel()
	inBothBuilds(t, func(t *testing.T, command string) {
		w := newWorkspace(t)
		program := w.compile("gcc", "echo_signals.c")
		for _, kind := range []string{"nothing", "ignored", "blocked"} {
			o := w.try(words(w.compile("gcc", "inherited.c"), kind, command, "run", "-q", "--", program,
				strings.Fields(strings.Trim(fmt.Sprintf("%d", catchable()), "[]")))...)
			assert.Equal(t, outcome{stdout: "all came back\n"}, o, kind)
		}
	})
}

func TestKillingHpcimbKillsTheProgram(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	cmd := w.command(hpcimb, "run", "-q", "--", w.compile("gcc", "listener.c"))
	output, writer, err := os.Pipe()
	require.NoError(t, err)
	defer output.Close()
	require.NoError(t, output.SetReadDeadline(time.Now().Add(hangTimeout)))
	cmd.Stdout = writer
	wait, lines := w.start(cmd), bufio.NewScanner(output)
	require.NoError(t, writer.Close())
	require.True(t, lines.Scan(), "the program never got ready")
	require.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGUSR1)) // this renews the process that watches
	require.True(t, lines.Scan())
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM)) // once this is passed on, hpcimb knows the program
	require.True(t, lines.Scan())
	require.NoError(t, cmd.Process.Kill())
	assert.False(t, lines.Scan())
	assert.NoError(t, lines.Err(), "the program lives on")
	assert.Equal(t, syscall.SIGKILL, wait().signal)
}

func TestDeathBySignalIsPassedUp(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, number := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSEGV,
		syscall.SIGPIPE} {
		o := w.try(words(hpcimb, "run", "--quiet", "sh", "-c", "ulimit -c 0; kill -$0 $$", int(number))...)
		alone := w.try(words("sh", "-c", "ulimit -c 0; kill -$0 $$", int(number))...)
		assert.Equal(t, alone, o, number)
	}
}

func TestNohupStillProtects(t *testing.T) {
	t.Parallel()
	o := newWorkspace(t).run("sh", "-c", `trap '' HUP; exec "$@"`, "sh", hpcimb, "run", "--quiet", "sh", "-c",
		"(kill -HUP $PPID $$); echo alive")
	assert.Equal(t, "alive\n", o.stdout)
}

func TestEachSignalArrivesExactlyOnce(t *testing.T) {
	t.Parallel()
	const realTime = syscall.Signal(37)
	type delivery struct {
		number  syscall.Signal
		toGroup bool
	}
	cases := map[string][]delivery{
		"two to the group": {{syscall.SIGTERM, true}, {syscall.SIGUSR1, true}},
		"one each way":     {{syscall.SIGURG, true}, {syscall.SIGTERM, false}},
	}
	for _, number := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGURG,
		syscall.SIGWINCH, realTime} {
		cases[number.String()+" to hpcimb"] = []delivery{{number, false}}
		cases[number.String()+" to the group"] = []delivery{{number, true}}
	}
	for name, deliveries := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			cmd := w.command(hpcimb, "run", "--quiet", w.compile("gcc", "listener.c"))
			output, err := cmd.StdoutPipe()
			require.NoError(t, err)
			wait, lines := w.start(cmd), bufio.NewScanner(output)
			require.True(t, lines.Scan(), "the program never got ready")
			// hpcimb deals with signals in turn, so a second copy would come before the last signal.
			for _, d := range append(deliveries, delivery{syscall.SIGUSR2, false}) {
				target := cmd.Process.Pid
				if d.toGroup {
					target = -target
				}
				require.NoError(t, syscall.Kill(target, d.number))
				require.True(t, lines.Scan(), "%v never arrived", d.number)
				require.Equal(t, strconv.Itoa(int(d.number)), lines.Text())
			}
			assert.Equal(t, outcome{}, wait())
		})
	}
}
