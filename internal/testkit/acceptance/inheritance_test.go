//go:build linux && amd64

package acceptance

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/system/perfevent"
)

var withoutCgo = sync.OnceValues(func() (string, error) { return buildCommand("hpcimb-pure", "CGO_ENABLED=0") })

// inBothBuilds runs a test on the usual build and on that of the archives, whose package startup differs.
func inBothBuilds(t *testing.T, test func(t *testing.T, command string)) {
	t.Run("usual", func(t *testing.T) { test(t, hpcimb) })
	t.Run("without cgo", func(t *testing.T) {
		command, err := withoutCgo()
		require.NoError(t, err)
		test(t, command)
	})
}

func TestTheProgramInheritsWhatItWouldAlone(t *testing.T) {
	kinds := map[string]string{"nothing": "death 0", "ignored": "ignored 17", "blocked": "blocked 15",
		"pending": "pending 37 2", "descriptors": "descriptor 20", "limits": "limit 7 200",
		"attributes": "timer 2 1002", "environment": "ODD_Z=1\nvariable ODD_A=2\nvariable ODD_Z=3"}
	inBothBuilds(t, func(t *testing.T, command string) {
		for kind, evidence := range kinds {
			t.Run(kind, func(t *testing.T) {
				w := newWorkspace(t)
				program := w.compile("gcc", "inherited.c")
				w = w.with("PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"))
				through := func(w *workspace, args ...string) string {
					return w.run(words(program, kind, args, "inherited", "show")...).stdout
				}
				alone := through(w)
				require.Contains(t, alone, evidence)
				assert.Equal(t, alone, through(w, command, "run", "-q", "--"), "as a child")
				rank := w.with("PMI_RANK=0", "PMI_SIZE=1")
				assert.Equal(t, alone, through(rank, command, "run", "-q", "--"), "as a rank")
				if perfevent.Probe(perfevent.Clock) == nil {
					assert.Equal(t, alone, through(w, command, "run", "-q", "--go", "--"), "measured from outside")
				}
				w.run(program, kind, command, "link", "--", "inherited", "show", "linked", "-c")
				assert.Equal(t, alone, w.read("linked"), "as a compiler")

				// tune gives each run streams and a group of its own, and ends it when it is itself killed.
				own := regexp.MustCompile(`(?m)^(descriptor [0-2] |group|death).*\n`)
				w.run(program, kind, command, "tune", "--no-default-knobs", "--knob", "SIZE=1,2", "--budget", "3",
					"--", "inherited", "show", "tuned")
				assert.Equal(t, own.ReplaceAllString(alone, ""), own.ReplaceAllString(w.read("tuned"), ""), "tuned")
			})
		}
	})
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

func TestAPipeEndsWhenTheProgramClosesIt(t *testing.T) {
	w := newWorkspace(t)
	cmd := w.command(hpcimb, "run", "-q", "--", "sh", "-c", "echo last; exec >&- 3>&-; read line")
	output, writer, err := os.Pipe()
	require.NoError(t, err)
	defer output.Close()
	cmd.Stdout, cmd.ExtraFiles = writer, []*os.File{writer}
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	wait := w.start(cmd)
	require.NoError(t, writer.Close())
	text, err := io.ReadAll(output)
	require.NoError(t, err)
	assert.Equal(t, "last\n", string(text))
	fmt.Fprintln(input, "go on")
	assert.Equal(t, outcome{}, wait())
}

func TestKillingHpcimbKillsTheProgram(t *testing.T) {
	w := newWorkspace(t)
	cmd := w.command(hpcimb, "run", "-q", "--", w.compile("gcc", "listener.c"))
	output, writer, err := os.Pipe()
	require.NoError(t, err)
	defer output.Close()
	require.NoError(t, output.SetReadDeadline(time.Now().Add(patience)))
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
