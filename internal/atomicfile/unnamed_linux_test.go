package atomicfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFileBeingWrittenHasNoNameForAKillToLeave(t *testing.T) {
	dir := t.TempDir()
	probe, _ := createUnnamed(filepath.Join(dir, "probe"), private)
	if probe == nil {
		t.Skip("this file system has no O_TMPFILE")
	}
	require.NoError(t, probe.Close())
	require.NoError(t, Write(filepath.Join(dir, "out"), false, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 2*bufferSize))
		require.NoError(t, err)
		entries, err := os.ReadDir(dir)
		require.Empty(t, entries)
		return err
	}))
	require.FileExists(t, filepath.Join(dir, "out"))
}
