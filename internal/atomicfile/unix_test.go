//go:build unix

package atomicfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mode(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info.Mode()
}

func TestPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o027))
	require.NoError(t, WritePublic("out", true, text("new")))
	assert.Equal(t, fs.FileMode(0o640), mode(t, "out"))

	require.NoError(t, Write("out", true, text("private, whatever it replaces")))
	assert.Equal(t, fs.FileMode(0o600), mode(t, "out"))

	require.NoError(t, WritePublic("out", true, text("still private")))
	assert.Equal(t, fs.FileMode(0o600), mode(t, "out"))

	require.NoError(t, Write("other", false, text("new")))
	assert.Equal(t, fs.FileMode(0o600), mode(t, "other"))
}

func TestLongestName(t *testing.T) {
	t.Chdir(t.TempDir())
	name := strings.Repeat("n", 255)
	require.NoError(t, Write(name, false, text("data")))
	require.ErrorContains(t, Write(name+"n", false, text("data")), "choose a shorter name")
	assert.Equal(t, map[string]string{name: "data"}, contents(t, "."))
}

func TestFollowsLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("deep/links", 0o777))
	require.NoError(t, os.Mkdir("deep/files", 0o777))
	require.NoError(t, os.Symlink("deep/links", "short"))
	require.NoError(t, os.Symlink("../files/out", "short/link"))

	require.NoError(t, Write("short/link", false, text("through a dangling link")))
	require.ErrorIs(t, Write("short/link", false, text("refused")), fs.ErrExist)
	require.NoError(t, Write("short/link", true, text("new")))
	assert.Equal(t, map[string]string{"out": "new"}, contents(t, "deep/files"))
	assert.Equal(t, fs.ModeSymlink, mode(t, "short/link").Type())

	require.NoError(t, os.Symlink("cycle", "cycle"))
	assert.ErrorIs(t, Write("cycle", true, text("data")), syscall.ELOOP)
}

func TestWritesIntoAFIFO(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	reader, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer reader.Close()

	require.NoError(t, Write("pipe", false, text("data")))
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "data", string(data))
	assert.Equal(t, fs.ModeNamedPipe, mode(t, "pipe").Type())
}

// This is what /dev/stdout is after the shell's ">> log".
func TestAppendsToARedirectedDescriptor(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.Create("log")
	require.NoError(t, err)
	require.NoError(t, text("before, ")(log))
	require.NoError(t, os.Symlink(fmt.Sprintf("/dev/fd/%d", log.Fd()), "stdout"))

	require.NoError(t, Write("stdout", false, text("after")))
	assert.Equal(t, "before, after", contents(t, ".")["log"])
	assert.NoError(t, log.Close())
}
