package testenv_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// recorder notes how a test would have ended.
type recorder struct {
	testing.TB
	failure, skip string
}

func (r *recorder) Fatalf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }
func (r *recorder) Skipf(format string, args ...any)  { r.skip = fmt.Sprintf(format, args...) }

func TestNeedSkipsExceptInCI(t *testing.T) {
	t.Setenv("CI", "")
	local := &recorder{TB: t}
	testenv.Need(local, "go", "no-such-program")
	assert.Equal(t, "not on PATH: no-such-program", local.skip)
	assert.Empty(t, local.failure)

	t.Setenv("CI", "1")
	ci := &recorder{TB: t}
	testenv.Need(ci, "go")
	assert.Empty(t, ci.failure)
	testenv.Need(ci, "no-such-program")
	assert.Contains(t, ci.failure, "no-such-program")
	assert.Empty(t, ci.skip)
}

func TestRun(t *testing.T) {
	testenv.Need(t, "sh")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), []byte("out"), 0o600))
	assert.Equal(t, "out", testenv.Run(t, dir, "sh", "-c", "cat file; echo noise >&2"))

	r := &recorder{TB: t}
	testenv.Run(r, dir, "sh", "-c", "echo $((6*7)) >&2; exit 3")
	assert.Contains(t, r.failure, "exit status 3\n42")
}
