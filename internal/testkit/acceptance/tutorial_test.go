//go:build linux && amd64

package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestTutorial runs the sh blocks of the page as one script. Elapsed times depend on the
// machine's load, so it checks CPU time, and the waste as a share of each run.
func TestTutorial(t *testing.T) {
	w := newWorkspace(t).with("PATH=" + filepath.Dir(hpcimb) + ":" + os.Getenv("PATH"))
	w = w.with("TMPDIR=" + w.dir)
	var script strings.Builder
	for _, block := range fencedCode.FindAllStringSubmatch(manual(t)["docs/tutorial.md"], -1) {
		if block[1] == "sh" {
			script.WriteString(block[2])
		}
	}
	shell := w.command("sh", "-eux", "-c", script.String())
	shell.Dir = checkout
	o := w.start(shell)()
	require.Zero(t, o.status, "%s%s", o.stdout, o.stderr)
	folders := w.glob("tmp.*")
	require.Len(t, folders, 1)
	w.dir = w.path(folders[0])

	sums := captures(regexp.MustCompile(`(?m)^checksum (\d+)`), o.stdout)
	require.Len(t, sums, 2)
	assert.Equal(t, sums[0], sums[1], "the fix changes the picture")
	assert.True(t, strings.HasPrefix(w.read("timeline.png"), "\x89PNG"))
	assert.Contains(t, w.read("before.html"), "<script")

	rendering := w.export("before.hpcimb").under("render").doing("work")
	first := rendering.where(func(r row) bool { return r.thread == 0 })
	assert.Greater(t, first.cpu(), 0.75*rendering.cpu())

	before, after := w.report("before.hpcimb"), w.report("after.hpcimb")
	require.NotEmpty(t, before.Findings)
	top := before.Findings[0]
	assert.True(t, passes(top.Path, "main", "render"), "%v", top.Path)
	assert.Zero(t, top.Heaviest[0].Thread)
	assert.Contains(t, o.stdout, "mandelbrot.c:"+strconv.Itoa(top.Line))
	assert.Contains(t, top.Advice, "schedule(dynamic)")
	share := before.WasteSeconds / before.ElapsedSeconds
	assert.Greater(t, share, 0.2)
	assert.Less(t, after.WasteSeconds/after.ElapsedSeconds, 0.6*share)
	assert.Regexp(t, `(?m)^(went|shrank|moved) .*mandelbrot\.c`, o.stdout)
}
