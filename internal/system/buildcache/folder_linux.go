package buildcache

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// ForbidsExecution reports whether a folder is, or would be made, on a file system mounted noexec.
func ForbidsExecution(folder string) bool {
	var stat unix.Statfs_t
	for unix.Statfs(folder, &stat) != nil {
		if filepath.Dir(folder) == folder {
			return false
		}
		folder = filepath.Dir(folder)
	}
	return stat.Flags&unix.ST_NOEXEC != 0
}

// Guarded reports whether a folder can be changed only by this user, root, and the
// owners of the given files.
func Guarded(folder string, files ...string) bool {
	var link, target unix.Stat_t
	owners := []uint32{0, uint32(os.Getuid())}
	for _, file := range files {
		if unix.Stat(file, &target) == nil {
			owners = append(owners, target.Uid)
		}
	}
	return unix.Lstat(folder, &link) == nil && unix.Stat(folder, &target) == nil &&
		slices.Contains(owners, link.Uid) && slices.Contains(owners, target.Uid) && target.Mode&0o022 == 0
}

// Lock waits for other holders, if the folder's file system has locks, and returns
// the function that unlocks.
func Lock(folder string) (unlock func()) {
	file, err := os.OpenFile(folder+"/.lock", os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return func() {}
	}
	for unix.Flock(int(file.Fd()), unix.LOCK_EX) == unix.EINTR { //nolint:revive // the condition is the work
	}
	return func() { _ = file.Close() }
}
