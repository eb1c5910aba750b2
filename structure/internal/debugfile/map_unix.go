//go:build unix

package debugfile

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// mapContents maps the file until f becomes unreachable.
func (f *File) mapContents(file *os.File, size int) error {
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil { // an empty file, or a file system that cannot map
		return f.readContents(file, size)
	}
	f.data = data
	runtime.AddCleanup(f, func(data []byte) { _ = unix.Munmap(data) }, data)
	return nil
}
