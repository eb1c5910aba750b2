package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIsolatedTestsSeeNothingAndLeaveNothing(t *testing.T) {
	users := t.TempDir()
	for _, entry := range os.Environ() { // so that all are put back
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	for _, name := range []string{"TMPDIR", "HPCIMB_CACHE", "HPCIMB_AGENTS", "XDG_CACHE_HOME"} {
		t.Setenv(name, users)
	}
	require.NoError(t, os.WriteFile(filepath.Join(users, "agent"), nil, 0o600))
	assert.Equal(t, 7, Isolate(func() int {
		assert.Empty(t, os.Getenv("HPCIMB_AGENTS")+os.Getenv("XDG_CACHE_HOME"))
		for _, name := range []string{"TMPDIR", "HPCIMB_CACHE", "HOME"} {
			assert.Contains(t, os.Getenv(name), users)
			assert.NoFileExists(t, filepath.Join(os.Getenv(name), "agent"))
			assert.NoError(t, os.WriteFile(filepath.Join(os.Getenv(name), "litter"), nil, 0o600))
		}
		return 7
	}))
	left, err := os.ReadDir(users)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}
