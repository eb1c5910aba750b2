//go:build linux && amd64

package acceptance

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/store/db"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
)

// refuses expects hpcimb to fail with one line that matches a pattern.
func (w *workspace) refuses(pattern string, args ...string) {
	w.t.Helper()
	o := w.try(words(hpcimb, args)...)
	assert.Equal(w.t, 1, o.status, args)
	assert.Empty(w.t, o.stdout, args)
	assert.Regexp(w.t, `^hpcimb: .*`+pattern+`.*\n$`, o.stderr)
}

func TestAStaticProgramIsNamedBeforeItRuns(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.compile("gcc -static", "spin.c")
	w.refuses("spin is statically linked.*; link it", "run", "--", program, "0")
	assert.Empty(t, w.glob("*"))
	o := w.run(words(hpcimb, "run", "--quiet", "--", w.launch(mpich, 1), program, 0)...)
	assert.Contains(t, o.stderr, "spin is statically linked")
}

func TestASetuidProgramIsNamedBeforeItRuns(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can give a file to another user")
	}
	w := newWorkspace(t)
	w.run("cp", w.compile("gcc", "spin.c"), "spin")
	const nobody = 65534
	require.NoError(t, os.Chown(w.path("spin"), nobody, nobody))
	require.NoError(t, os.Chmod(w.path("spin"), os.ModeSetuid|0o755))
	w.refuses("spin is setuid.*; measure a plain copy", "run", "--", "./spin", "0")
}

func TestFilesFromALaterRelease(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure(words(w.compile("gcc", "spin.c"), 0.1))
	w.run(hpcimb, "merge", folder, "-o", "db")
	setVersion := func(name string, version byte) {
		data := []byte(w.read(name))
		data[len(measurement.Magic)] = version
		w.write(name, string(data))
	}
	setVersion("db", db.Version+1)
	w.refuses("format version.*; use a newer hpcimb", "report", "db")
	setVersion(w.glob(folder + "/*.samples")[0], measurement.Version+1)
	w.refuses("format version.*; use a newer hpcimb", "merge", folder)
}
