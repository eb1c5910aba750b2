package textfmt

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// Cause strips the operation and the path from an error of the system's, and leaves such
// words as "permission denied", for a message that names the file better. It keeps any other error whole.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if e, ok := errors.AsType[*exec.Error](err); ok {
		return e.Err
	}
	return err
}
