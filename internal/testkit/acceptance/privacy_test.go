//go:build linux && amd64

package acceptance

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// readable lists what the group or others have any right to, within a folder of the workspace.
func (w *workspace) readable(folder string) (names []string) {
	w.t.Helper()
	require.NoError(w.t, fs.WalkDir(os.DirFS(w.dir), folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode()&0o077 != 0 {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestAllThatIsMadeFromARunIsPrivate(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.compile("gcc", "spin.c")
	require.NoError(t, os.Mkdir(w.path("made"), 0o777))
	require.NoError(t, os.Chmod(w.path("made"), 0o777))
	require.NoError(t, os.Chmod(w.write("replaced.html", ""), 0o644))
	for line := range strings.Lines(`run -q -o made -- PROGRAM 0.1
		run -q -o above/new -- PROGRAM 0.1
		merge made -o db
		merge made --shard 0/1
		report db -o report.md
		view db -o replaced.html
		plot db -o plots --format svg
		diff db above/new -o diff.json
		export db -o profile.pb.gz
		export db --format tau -o tau
		struct PROGRAM -o structure.json
		tune --no-default-knobs --knob SIZE=1,2 --budget 3 -- true
		header -o hpcimb.h`) {
		w.run(withUmask("0", hpcimb, strings.Fields(strings.ReplaceAll(line, "PROGRAM", program)))...)
	}
	assert.Equal(t, []string{"above", "hpcimb.h"}, w.readable("."))
}

func TestTheMeasurementOfAGoProgramIsPrivate(t *testing.T) {
	t.Parallel()
	w := goWorkspace(t)
	w.run("install", "-D", w.buildGo("fanout"), "go-build1/b001/fanout") // as `go run` does, so a copy is kept
	w.run(withUmask("0", hpcimb, "run", "-q", "-o", "m", "--", "go-build1/b001/fanout", 2, 5, 2)...)
	assert.NotEmpty(t, w.glob("m/binaries/*/*"))
	assert.Empty(t, w.readable("m"))
}

// The cache is in a home that only root can enter, and the measurement is private too.
func TestAProgramThatChangesItsUserCanStillLoadTheAgent(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can change its user")
	}
	testenv.Need(t, "setpriv")
	w := newWorkspace(t)
	temporary, err := os.MkdirTemp("", "open-")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(temporary, 0o755))
	become := words("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
	if w.try(words(become, "test", "-x", temporary)...).status != 0 {
		t.Skip("no other user can reach the temporary folder")
	}
	// A copy of the agent in the first place that hpcimb looks in keeps it from the machine's own.
	w.run(hpcimb, "run", "-q", "--", "true")
	agents, err := filepath.Glob(filepath.Join(scratch, "cache", "hpcimb-agent-*"))
	require.NoError(t, err)
	require.NoError(t, os.Chmod(w.dir, 0o700))
	require.NoError(t, os.MkdirAll(w.path(".cache/hpcimb"), 0o700))
	w.run(words("cp", agents, ".cache/hpcimb")...)
	w = w.with("HPCIMB_CACHE=", "HOME="+w.dir, "TMPDIR="+temporary)
	for _, settings := range [][]string{nil, {"PMI_RANK=0", "PMI_SIZE=1"}} {
		o := w.with(settings...).run(withUmask("077", hpcimb, "run", "-q", "--", become, "id", "-u")...)
		assert.Equal(t, "65534\n", o.stdout)
		assert.NotContains(t, o.stderr, "LD_PRELOAD")
	}
}
