//go:build linux && amd64

package acceptance

import (
	"bufio"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStreamsAndStatusAreTheProgramsOwn(t *testing.T) {
	for name, settings := range map[string][]string{"alone": nil, "as a rank": {"PMI_RANK=0", "PMI_SIZE=1"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t).with(settings...)
			extra, err := os.Create(w.path("extra"))
			require.NoError(t, err)
			defer extra.Close()
			cmd := w.command(hpcimb, "run", "--quiet", "sh", "-c",
				`cat; printf '[%s]' "$@"; echo error >&2; echo more >&4; exit 42`, "sh", "--quiet", "", "a b")
			cmd.Stdin, cmd.ExtraFiles = strings.NewReader("in\x00put"), []*os.File{nil, extra}
			assert.Equal(t, outcome{stdout: "in\x00put[--quiet][][a b]", stderr: "error\n", status: 42}, w.start(cmd)())
			assert.Equal(t, "more\n", w.read("extra"))
		})
	}
}

func TestTheVerdictGoesToStandardError(t *testing.T) {
	w := newWorkspace(t)
	o := w.run(hpcimb, "run", "--", w.compile("gcc", "spin.c"), "0.1")
	assert.Equal(t, "hpcimb\n", o.stdout)
	assert.Contains(t, o.stderr, "hpcimb report spin.measurement")
}

func TestDeathBySignalIsPassedUp(t *testing.T) {
	w := newWorkspace(t)
	for _, number := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSEGV,
		syscall.SIGPIPE} {
		o := w.try(words(hpcimb, "run", "--quiet", "sh", "-c", "ulimit -c 0; kill -$0 $$", int(number))...)
		alone := w.try(words("sh", "-c", "ulimit -c 0; kill -$0 $$", int(number))...)
		assert.Equal(t, alone, o, number)
	}
}

func TestNohupStillProtects(t *testing.T) {
	o := newWorkspace(t).run("sh", "-c", `trap '' HUP; exec "$@"`, "sh", hpcimb, "run", "--quiet", "sh", "-c",
		"(kill -HUP $PPID $$); echo alive")
	assert.Equal(t, "alive\n", o.stdout)
}

func TestEachSignalArrivesExactlyOnce(t *testing.T) {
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
