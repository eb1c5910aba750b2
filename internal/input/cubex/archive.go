package cubex

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/input/unzip"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// The archive is read here, since archive/tar refuses the wrong checksums of Cube 4.8.
const block = 512

var (
	errCut  = errors.New("it is cut short")
	paxSize = regexp.MustCompile(`(?m)^\d+ size=(\d+)$`)
)

// member is where a file lies in the archive.
type member struct{ offset, size int64 }

func (m member) in(archive io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(archive, m.offset, m.size)
}

// storage lends a function the archive and its size. No file stays open between calls.
type storage func(use func(archive io.ReaderAt, size int64) error) error

func inMemory(data []byte) storage {
	return func(use func(io.ReaderAt, int64) error) error { return use(bytes.NewReader(data), int64(len(data))) }
}

// store expands an archive that is compressed as a whole, and leaves any other on the disk.
func store(name string) (storage, error) {
	onDisk := func(use func(io.ReaderAt, int64) error) error {
		file, err := os.Open(name)
		if err != nil {
			return textfmt.Cause(err)
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return textfmt.Cause(err)
		}
		return use(file, info.Size())
	}
	magic := make([]byte, len(gzipMagic))
	err := onDisk(func(r io.ReaderAt, _ int64) error { return readAt(r, magic, 0) })
	if err != nil || string(magic) != gzipMagic {
		return onDisk, err
	}
	data, err := unzip.ReadFile(name)
	return inMemory(data), err
}

func readAt(r io.ReaderAt, into []byte, offset int64) error {
	n, err := r.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return errCut
	}
	return textfmt.Cause(err)
}

// members lists an archive by base names. With an error, it returns those before it.
func members(archive io.ReaderAt, size int64) (map[string]member, error) {
	found, header := map[string]member{}, make([]byte, block)
	name, extended := "", int64(-1)
	for at := int64(0); at < size || name != anchorName; { // Cube writes the anchor last
		if err := readAt(archive, header, at); err != nil || header[0] == 0 {
			return found, err
		}
		length, sound := headerSize(header)
		if !sound {
			return found, fmt.Errorf("it has no tar header at byte %d", at)
		}
		if extended >= 0 {
			length, extended = extended, -1
		}
		stored, _, _ := strings.Cut(string(header[:100]), "\x00")
		name, at = strings.TrimSuffix(path.Base(stored), ".gz"), at+block
		found[name] = (member{at, length})
		if length > size-at {
			return found, errCut
		}
		if header[156] == 'x' { // has the size of the next member, if that is 8 GiB or more
			extended = extendedSize(found[name].in(archive))
			delete(found, name)
		}
		at += (length + block - 1) / block * block
	}
	return found, nil
}

func headerSize(header []byte) (size int64, sound bool) {
	field := header[124:136]
	if string(header[257:262]) != "ustar" {
		return 0, false
	}
	if field[0] == 0x80 { // base 256
		for _, b := range field[5:] {
			size = size<<8 | int64(b)
		}
		return size, true
	}
	size, err := strconv.ParseInt(strings.Trim(string(field), " \x00"), 8, 64)
	return size, err == nil && size >= 0
}

func extendedSize(records io.Reader) int64 {
	text, _ := io.ReadAll(io.LimitReader(records, 8*block)) // without a size, the next header is not found
	if match := paxSize.FindSubmatch(text); match != nil {
		if size, err := strconv.ParseInt(string(match[1]), 10, 64); err == nil {
			return size
		}
	}
	return -1
}
