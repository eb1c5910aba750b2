package proctable

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheTableHasThisProcess(t *testing.T) {
	own := Find(os.Getpid())
	assert.Equal(t, Process{PID: os.Getpid(), Parent: os.Getppid(), Group: syscall.Getpgrp(), Started: own.Started},
		own)
	assert.Positive(t, own.Started)
	assert.Contains(t, All(), own)
	assert.Zero(t, Find(-1))
}
