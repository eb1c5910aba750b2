//go:build unix

package debugfile

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// mapContents maps the file until f becomes unreachable.
func (f *File) mapContents(file *os.File, size int) error {
	if size == 0 {
		return errors.New("it is empty")
	}
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil { // some file systems cannot map
		return f.readContents(file, size)
	}
	f.data = data
	runtime.AddCleanup(f, func(data []byte) { _ = unix.Munmap(data) }, data)
	return nil
}
