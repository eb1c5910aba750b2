//go:build linux && amd64

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// afterFailure goes on to start children of every kind, and reads what some of them print.
const afterFailure = `
for i in 1 2 3 4; do
	"$1" return 0.03 &
	said=$("$1" return 0.03 2>&1)
	test -z "$said" || exit 9
	(sleep 0.02; :)
done
wait
exec "$1" return 0.15`

func assertOneWarning(t *testing.T, o outcome, reason string) {
	t.Helper()
	assert.Zero(t, o.status, o.stderr)
	assert.Equal(t, 1, strings.Count(o.stderr, "measuring stops"), o.stderr)
	assert.Contains(t, o.stderr, reason)
}

// removeWarningFiles removes what the agent leaves in /tmp when it warns of a run whose folder it cannot write to.
func removeWarningFiles(t *testing.T, run string) {
	files, _ := filepath.Glob("/tmp/.hpcimb-warned-" + run + "-*")
	for _, file := range files {
		assert.NoError(t, os.Remove(file))
	}
}

func TestRemovedFolderGivesOneWarning(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	script := `echo "$HPCIMB_RUN"; sleep 0.15; mv "$HPCIMB_FOLDER" gone; rm -rf gone` + afterFailure
	_, o := w.measure([]string{"sh", "-c", script, "sh", w.victim()})
	removeWarningFiles(t, strings.TrimSpace(o.stdout))
	assertOneWarning(t, o, "it or its folder is gone")
}

func TestFileSizeLimitGivesOneWarning(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	_, o := w.measure([]string{"sh", "-c", "ulimit -f 0" + afterFailure, "sh", w.victim()})
	assertOneWarning(t, o, "the file-size limit (ulimit -f) is reached")
}

func TestFullDiskGivesOneWarning(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "unshare", "mount")
	w := newWorkspace(t)
	const mount = "mkdir -p disk && mount -t tmpfs -o size=64k none disk"
	if o := w.try("unshare", "-Urm", "sh", "-c", mount); o.status != 0 {
		t.Skip("cannot make a small disk: " + o.stderr)
	}
	script := w.write("fill.sh", "cat /dev/zero >disk/filler 2>/dev/null"+afterFailure)
	run := fmt.Sprintf(`%s && exec "$0" run --quiet -o disk/measured -- sh "$@"`, mount)
	assertOneWarning(t, w.try("unshare", "-Urm", "sh", "-c", run, hpcimb, script, w.victim()), "the disk is full")
}
