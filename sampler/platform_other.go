//go:build !(linux && amd64)

package sampler

import (
	"fmt"
	"io/fs"
	"runtime"
)

func checkPlatform() error {
	return fmt.Errorf("measuring needs Linux on x86-64, and this is %s on %s; "+
		"measure there, and read the results here", runtime.GOOS, runtime.GOARCH)
}

func encodeStarter() string { return "" }

func gainsPrivileges(string, fs.FileInfo) bool { return false }

// Exec fails on this platform, as Prepare does.
func (s *Session) Exec() error { return checkPlatform() }

// Run fails on this platform, as Prepare does.
func (s *Session) Run() (Exit, error) { return Exit{}, checkPlatform() }
