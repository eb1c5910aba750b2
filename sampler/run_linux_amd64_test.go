package sampler

import (
	"bytes"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A program that imports this package has no record of its start, and hands on what it ignores now.
func TestRunWithinAnotherProgram(t *testing.T) {
	signal.Ignore(syscall.SIGUSR2)
	defer signal.Reset(syscall.SIGUSR2)
	const script = `trap 'echo passed on; exit 7' TERM; kill -USR2 $$; kill -TERM $PPID; while :; do sleep 0.01; done`
	var output bytes.Buffer
	s := &Session{Stdout: &output, path: "/bin/sh", command: []string{"sh", "-c", script}}
	exit, err := s.Run()
	require.NoError(t, err)
	assert.Equal(t, Exit{Status: 7}, exit)
	assert.Equal(t, "passed on\n", output.String())
}
