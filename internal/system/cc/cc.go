// Package cc finds the system's C compiler.
package cc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Find returns the path of the C compiler: $HPCIMB_CC, or else the first
// of cc, gcc and clang. The error says what to install.
func Find() (string, error) {
	if name := os.Getenv("HPCIMB_CC"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("HPCIMB_CC names %s, which cannot be run; unset it, or name a C compiler", name)
		}
		return filepath.Abs(path)
	}
	for _, name := range []string{"cc", "gcc", "clang"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "",
		errors.New("no C compiler (cc, gcc or clang) is on the PATH, and one is needed to build the sampling agent; " +
			"install it with `apt-get install gcc libc6-dev` or `dnf install gcc`, or load your site's compiler module")
}
