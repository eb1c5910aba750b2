//go:build linux

package runner

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func shell(t *testing.T, script string, limit time.Duration, input *Input) Outcome {
	t.Helper()
	o, err := Run(t.Context(), Job{Command: []string{"sh", "-c", script}, Limit: limit, Watch: "needle"}, input)
	require.NoError(t, err)
	return o
}

func TestAFailureKeepsItsLastLines(t *testing.T) {
	o := shell(t, "echo needle; seq 100000; echo oops >&2; exit 3", 0, nil)
	assert.Equal(t, "exit status 3", o.Failure)
	assert.Equal(t, []string{"100000", "oops"}, o.Output[tailLines-2:])
	assert.True(t, o.Saw)
	assert.Equal(t, 128+9, shell(t, "kill -9 $$", 0, nil).Status)
}

func TestAHangIsEnded(t *testing.T) {
	assert.True(t, shell(t, "sleep 600", 10*time.Millisecond, nil).Stopped)
}

func TestNothingIsLeftBehind(t *testing.T) {
	o := shell(t, `sleep 600 & echo $!; trap '' TERM; sleep 600 & echo $!; setsid sleep 600 & echo $!`, 0, nil)
	assert.Empty(t, o.Failure)
	require.Len(t, o.Output, 3)
	for _, line := range o.Output {
		pid, err := strconv.Atoi(line)
		require.NoError(t, err)
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	}
}

func TestEveryRunReadsTheSame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(path, []byte("read\none\ntwo\n"), 0o666))
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	_, err = file.Seek(int64(len("read\n")), 0)
	require.NoError(t, err)
	pipe, writer, err := os.Pipe()
	require.NoError(t, err)
	defer pipe.Close()
	_, err = writer.WriteString("one\ntwo\n")
	require.NoError(t, err)
	for _, source := range []*os.File{file, pipe} {
		input, err := NewInput(source)
		require.NoError(t, err)
		for range 2 { // the pipe is still open
			assert.Equal(t, []string{"one"}, shell(t, "head -n 1", 0, input).Output)
		}
		if source == pipe {
			require.NoError(t, writer.Close())
		}
		for range 2 {
			assert.Equal(t, []string{"one", "two"}, shell(t, "cat", 0, input).Output)
		}
		input.Close()
	}
}
