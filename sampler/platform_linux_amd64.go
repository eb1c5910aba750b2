package sampler

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func checkPlatform() error { return nil }

func mountedWith(path string, flag int64) bool {
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && stat.Flags&flag != 0
}

func forbidsExecution(folder string) bool { return mountedWith(folder, unix.ST_NOEXEC) }

// isPrivate reports whether only this user, and root, can change what a folder holds.
func isPrivate(folder string) bool {
	var link, target unix.Stat_t
	ours := func(s *unix.Stat_t) bool { return int(s.Uid) == os.Getuid() || s.Uid == 0 }
	return unix.Lstat(folder, &link) == nil && unix.Stat(folder, &target) == nil &&
		ours(&link) && ours(&target) && target.Mode&0o022 == 0
}

// lockFolder waits for other holders, if the file system has locks, and returns
// the function that unlocks.
func lockFolder(folder string) func() {
	file, err := os.OpenFile(folder+"/.lock", os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return func() {}
	}
	for unix.Flock(int(file.Fd()), unix.LOCK_EX) == unix.EINTR { //nolint:revive // the condition is the work
	}
	return func() { _ = file.Close() }
}

// gainsPrivileges reports whether the loader will run a program in secure mode.
func gainsPrivileges(path string, info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || mountedWith(path, unix.ST_NOSUID) {
		return false
	}
	size, _ := unix.Getxattr(path, "security.capability", nil)
	return info.Mode()&fs.ModeSetuid != 0 && int(stat.Uid) != os.Getuid() ||
		info.Mode()&fs.ModeSetgid != 0 && int(stat.Gid) != os.Getgid() ||
		size > 0 && os.Getuid() != 0
}
