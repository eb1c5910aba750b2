package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// explain turns a failed file operation into an error for people, which names
// path and no temporary file. It returns nil for nil.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	err = textfmt.Cause(err)
	return fmt.Errorf("cannot write %s: %w; %s", path, err, remedy(err))
}

func remedy(err error) string {
	switch {
	case errors.Is(err, fs.ErrExist):
		return "remove it or choose another name"
	case errors.Is(err, fs.ErrNotExist):
		return "create its folder first"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return "choose a folder that you can write to"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "free some space or choose another file system"
	case errors.Is(err, syscall.EISDIR):
		return "name a file, not a folder"
	case errors.Is(err, syscall.ENAMETOOLONG):
		return "choose a shorter name"
	case errors.Is(err, syscall.ELOOP):
		return "mend the links or choose another name"
	case errors.Is(err, syscall.EPIPE):
		return "check why its reader stopped"
	}
	return "check the path or choose another one"
}
