package atomicfile

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// createUnnamed returns nil where the file system has no O_TMPFILE, as NFS has
// not, or where /proc is not there to link the file by.
func createUnnamed(temp string, mode os.FileMode) (*os.File, func() error) {
	dir, _ := filepath.Split(temp)
	file, err := os.OpenFile(dir+".", os.O_WRONLY|unix.O_TMPFILE, mode)
	if err != nil {
		return nil, nil
	}
	handle := "/proc/self/fd/" + strconv.Itoa(int(file.Fd()))
	if _, err := os.Stat(handle); err != nil {
		_ = file.Close() // nothing was written
		return nil, nil
	}
	return file, func() error {
		return unix.Linkat(unix.AT_FDCWD, handle, unix.AT_FDCWD, temp, unix.AT_SYMLINK_FOLLOW)
	}
}
