package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

// contents returns every file of a folder by name, so that litter shows.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

func TestReplacesOnlyWhenAsked(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, Write("out", false, text("old")))

	err := Write("out", false, text("new"))
	require.ErrorIs(t, err, fs.ErrExist)
	require.EqualError(t, err, "cannot write out: file already exists; remove it or choose another name")
	assert.Equal(t, map[string]string{"out": "old"}, contents(t, dir))

	require.NoError(t, Write("out", true, text("new")))
	assert.Equal(t, map[string]string{"out": "new"}, contents(t, dir))
}

func TestKeepsAFileThatAppearsMeanwhile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	err := Write(path, false, func(io.Writer) error { return Write(path, false, text("rival")) })
	require.ErrorIs(t, err, fs.ErrExist)
	assert.NotContains(t, err.Error(), ".tmp")
	assert.Equal(t, map[string]string{"out": "rival"}, contents(t, dir))
}

func TestFailedFillChangesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	require.NoError(t, Write(path, true, text("old")))

	failure := errors.New("no more data")
	assert.Same(t, failure, Write(path, true, func(w io.Writer) error {
		require.NoError(t, text(strings.Repeat("x", 2*bufferSize))(w))
		return failure
	}))
	assert.Panics(t, func() { _ = Write(path, true, func(io.Writer) error { panic(failure) }) })
	assert.Equal(t, map[string]string{"out": "old"}, contents(t, dir))
}

func TestErrorsNameThePathAndARemedy(t *testing.T) {
	dir := t.TempDir()
	for path, remedy := range map[string]string{
		filepath.Join(dir, "missing", "out"): "create its folder first",
		dir:                                  "name a file, not a folder",
		"":                                   "give one",
	} {
		err := Write(path, true, text("data"))
		require.ErrorContains(t, err, path)
		require.ErrorContains(t, err, remedy)
		assert.NotContains(t, err.Error(), ".tmp")
	}
	assert.Empty(t, contents(t, dir))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) {
	return 0, &fs.PathError{Op: "write", Path: "x.tmp", Err: syscall.ENOSPC}
}

func TestFullDiskIsReportedHoweverFillTreatsIt(t *testing.T) {
	large := text(strings.Repeat("x", 2*bufferSize))
	for name, fill := range map[string]func(io.Writer) error{
		"buffered": text("x"),
		"wrapped":  func(w io.Writer) error { return fmt.Errorf("encoding: %w", large(w)) },
		"ignored":  func(w io.Writer) error { _ = large(w); return nil },
	} {
		assert.EqualError(t, pour("out", fullDisk{}, fill),
			"cannot write out: no space left on device; free some space or choose another file system", name)
	}
}

func TestMovesWithoutHardLinks(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	noLinks := func(string, string) error { return syscall.EPERM }
	require.NoError(t, Write("first", false, text("1")))
	require.NoError(t, Write("second", false, text("2")))

	require.NoError(t, moveIfAbsent("first", "out", noLinks))
	require.ErrorIs(t, moveIfAbsent("second", "out", noLinks), fs.ErrExist)
	require.ErrorIs(t, moveIfAbsent("vanished", "other", noLinks), fs.ErrNotExist)
	assert.Equal(t, map[string]string{"out": "1", "second": "2"}, contents(t, dir))
}
