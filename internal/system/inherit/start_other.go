//go:build !(linux && amd64)

package inherit

import (
	"os"
	"syscall"
)

// Start starts a program, which the caller must wait for.
func Start(c Command) (*os.Process, error) { return c.startByGo() }

// Exec replaces this process with a program, where the system can. It returns only on failure.
func Exec(path string, args, env []string) error { return syscall.Exec(path, args, env) }
