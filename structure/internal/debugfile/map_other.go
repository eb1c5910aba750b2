//go:build !unix

package debugfile

import "os"

// mapContents reads the file: on Windows a mapping would keep it from being replaced.
func (f *File) mapContents(file *os.File, size int) error { return f.readContents(file, size) }
