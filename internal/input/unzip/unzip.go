// Package unzip reads files that may be compressed with gzip. Its errors give
// the cause alone, in words that follow "because"; the caller names the file.
package unzip

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/hpcimb/hpcimb/internal/human"
)

// MaxSize bounds what a compressed file may expand to, since a small one could
// otherwise fill the memory. A plain file has no limit.
const MaxSize = 512 << 20

var (
	// ErrTooLarge is returned beyond [MaxSize].
	ErrTooLarge = fmt.Errorf("it expands to more than the limit of %d MiB; if it is sound, decompress it first", MaxSize>>20)
	errCut      = errors.New("it is cut short")
	errCorrupt  = errors.New("its compressed data is corrupt")
)

// Reader yields a file's plain contents.
type Reader struct {
	// Size is that of the file as it is stored.
	Size       int64
	file       *os.File
	plain      io.Reader
	compressed bool
	read       int64
}

// Open opens a file, which the caller must close.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, human.Cause(err)
	}
	stored := bufio.NewReader(file)
	r := &Reader{file: file, plain: stored}
	if info, err := file.Stat(); err == nil {
		r.Size = info.Size()
	}
	if magic, _ := stored.Peek(2); string(magic) == "\x1f\x8b" {
		r.compressed = true
		if r.plain, err = gzip.NewReader(stored); err != nil {
			return nil, errors.Join(r.explain(err), file.Close())
		}
	}
	return r, nil
}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.plain.Read(p)
	if r.read += int64(n); r.compressed && r.read > MaxSize {
		return 0, ErrTooLarge
	}
	return n, r.explain(err)
}

func (r *Reader) explain(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	if _, system := errors.AsType[*fs.PathError](err); system || !r.compressed {
		return human.Cause(err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return errCorrupt
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// ReadFile returns a file's plain contents. With an error, it returns what came before it.
func ReadFile(path string) ([]byte, error) { return Append(nil, path) }

// Append is [ReadFile] into a buffer of the caller's.
func Append(to []byte, path string) ([]byte, error) {
	r, err := Open(path)
	if err != nil {
		return to, err
	}
	defer r.Close()
	buffer := bytes.NewBuffer(to)
	buffer.Grow(int(r.Size) + bytes.MinRead)
	_, err = buffer.ReadFrom(r)
	return buffer.Bytes(), err
}

// Head returns up to n bytes from the start of a file's plain contents. Damage
// after the first of them is left for a full reading to find.
func Head(path string, n int) ([]byte, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	head, err := io.ReadAll(io.LimitReader(r, int64(n)))
	if len(head) > 0 {
		return head, nil
	}
	return nil, err
}
