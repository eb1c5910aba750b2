package codec

import (
	"errors"
	"io"
	"os"
)

// The ways in which a checksummed file is damaged.
var (
	ErrCut     = errors.New("it is cut short")
	ErrCorrupt = errors.New("it is corrupt")
)

// StartsWith reports whether path is a regular file that starts with magic. It opens no pipe.
func StartsWith(path, magic string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(magic))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == magic
}
