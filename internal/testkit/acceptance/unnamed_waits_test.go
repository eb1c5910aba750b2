//go:build linux && amd64

package acceptance

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertWaitsByName expects waiting in the functions of a program whose names start with "for_", and none in "own_".
func assertWaitsByName(t *testing.T, rows table, program string) {
	t.Helper()
	text, err := os.ReadFile(source(waitsProgram(program)))
	require.NoError(t, err)
	names := regexp.MustCompile(`(?m)^[A-Z]+\(((?:for|own)_\w+)`).FindAllStringSubmatch(string(text), -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		// By samples, since the time of a wait goes to whichever thread has the slot meanwhile.
		var all, waiting float64
		for _, r := range rows.where(func(r row) bool { return slices.Contains(r.path, name[1]) }) {
			all += r.samples
			if r.activity == "waiting" {
				waiting += r.samples
			}
		}
		assert.Positive(t, all, name[1])
		if strings.HasPrefix(name[1], "for_") {
			assert.Greater(t, waiting, all/2, name[1])
		} else {
			assert.Zero(t, waiting, name[1])
		}
	}
}

func TestDescriptorsAndNapsAreToldByWhatTheyDo(t *testing.T) {
	w := newWorkspace(t)
	program := w.compile("gcc -pthread", waitsProgram("descriptors.c"))
	tcp, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer tcp.Close()
	t.Chdir(w.dir) // a socket's path must be short
	unix, err := net.ListenUnix("unix", &net.UnixAddr{Name: "server"})
	require.NoError(t, err)
	defer unix.Close()
	require.NoError(t, syscall.Mkfifo("outer", 0o600))
	fifo, err := os.OpenFile("outer", os.O_RDWR, 0)
	require.NoError(t, err)
	defer fifo.Close()

	port := strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port)
	cmd := w.command(hpcimb, "run", "--quiet", "-o", "m", "--", program, port, "server")
	_, err = cmd.StdinPipe()
	require.NoError(t, err)
	o := w.start(cmd)()
	require.Zero(t, o.status, o.stderr)

	assertWaitsByName(t, w.export("m", "--threshold", "0"), "descriptors.c")
	assert.Contains(t, fmt.Sprint(w.explain("m", "for_tcp", "--threshold", "0")), "[other end in the job]")
}

func TestPlainSpinsAreWaiting(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		w := newWorkspace(t)
		db := w.measureWaits(w.compile(modernCXX, waitsProgram("spins.cpp"), level))
		assertWaitsByName(t, w.export(db), "spins.cpp")
		assert.Contains(t, fmt.Sprint(w.explain(db, "for_flag_or_time")), "at=pause|spin")
	}
}

func TestADescriptorToAnotherRankIsAWaitForAMessage(t *testing.T) {
	w := newWorkspace(t)
	require.NoError(t, syscall.Mkfifo(w.path("fifo"), 0o600))
	program := w.compile("gcc", waitsProgram("ranks_by_fifo.c"))
	cmd := w.command(words(hpcimb, "run", "--quiet", "-o", "m", "--", w.launch(openMPI, 2), program)...)
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	o := w.start(cmd)()
	require.Zero(t, o.status, o.stderr)
	w.assertMostly("m", "waiting:message", "for_rank")
	w.assertMostly("m", "blocked", "own_input")
}
