package runner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

// Input gives every run the same standard input. A nil Input is empty.
type Input struct {
	source *os.File
	offset int64 // at which a regular file was handed to us

	// A pipe is copied to the spool as far as any run reads, so one that never ends holds nothing up.
	spool   *os.File
	spooled atomic.Int64
	filling sync.Mutex
	broken  atomic.Pointer[error]
}

// NewInput repeats a file or a pipe. For a terminal or another device it returns nil.
func NewInput(source *os.File) (*Input, error) {
	info, err := source.Stat()
	if err != nil || info.Mode()&os.ModeDevice != 0 {
		return nil, nil
	}
	in := &Input{source: source}
	if info.Mode().IsRegular() {
		in.offset, err = source.Seek(0, io.SeekCurrent)
	} else {
		in.spool, err = os.CreateTemp("", "hpcimb-input-")
		if err == nil {
			_ = os.Remove(in.spool.Name()) // where an open file cannot be, Close does it
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep standard input for every run: %w; redirect it from a file", err)
	}
	return in, nil
}

// Close removes the copy of a pipe.
func (in *Input) Close() {
	if in != nil && in.spool != nil {
		_ = in.spool.Close()
		_ = os.Remove(in.spool.Name())
	}
}

// open returns the input from its start. The caller closes it.
func (in *Input) open() (*os.File, error) {
	if in == nil {
		return os.Open(os.DevNull)
	}
	var from io.Reader = &pipeReader{Input: in}
	if in.spool == nil {
		if file := in.reopen(); file != nil {
			return file, nil
		}
		from = io.NewSectionReader(in.source, in.offset, 1<<62)
	}
	reader, writer, err := os.Pipe()
	if err == nil {
		go func() {
			defer writer.Close()
			_, _ = io.Copy(writer, from) // a run need not read it all
		}()
	}
	return reader, err
}

// reopen returns a regular file as such, in which the program can seek, or nil.
func (in *Input) reopen() *os.File {
	if runtime.GOOS == "windows" {
		return nil
	}
	file, err := os.Open(fmt.Sprintf("/dev/fd/%d", in.source.Fd()))
	if err != nil {
		return nil
	}
	if _, err := file.Seek(in.offset, io.SeekStart); err != nil {
		_ = file.Close()
		return nil
	}
	return file
}

func (in *Input) failure() error {
	if in == nil || in.broken.Load() == nil {
		return nil
	}
	return fmt.Errorf("cannot keep standard input for every run: %w; redirect it from a file", *in.broken.Load())
}

// fill makes the spool longer than offset, unless the source has ended.
func (in *Input) fill(offset int64, buffer []byte) error {
	in.filling.Lock()
	defer in.filling.Unlock()
	if offset < in.spooled.Load() {
		return nil
	}
	n, err := in.source.Read(buffer)
	if n > 0 {
		n, err = in.spool.WriteAt(buffer[:n], offset)
		in.spooled.Add(int64(n))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		in.broken.Store(&err)
	}
	return err
}

// pipeReader reads a pipe from its start.
type pipeReader struct {
	*Input
	at int64
}

func (r *pipeReader) Read(p []byte) (int, error) {
	if r.at >= r.spooled.Load() {
		if err := r.fill(r.at, p); err != nil {
			return 0, err
		}
	}
	n, err := r.spool.ReadAt(p[:min(int64(len(p)), r.spooled.Load()-r.at)], r.at)
	r.at += int64(n)
	return n, err
}
