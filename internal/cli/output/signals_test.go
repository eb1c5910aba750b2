//go:build unix

package output

import (
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnInterruptDuringAWriteIsSentOn(t *testing.T) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM)
	defer signal.Stop(signals)
	dir := t.TempDir()
	err := Write(filepath.Join(dir, "out"), func(io.Writer) error {
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
		<-signals
		<-signals // which would have ended the process
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, entries)
		return io.ErrClosedPipe
	})
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}
