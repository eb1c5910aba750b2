package merge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// maxOpen leaves most of a limit of 256 descriptors to others.
const maxOpen = 64

// pool reads any number of files through a few descriptors.
type pool struct {
	mu   sync.Mutex
	open []*pooled
}

// pooled is an io.ReaderAt for a file that is opened whenever it is needed.
type pooled struct {
	pool *pool
	path string
	info fs.FileInfo
	file *os.File // or nil
}

func (p *pool) add(path string) (*pooled, error) {
	info, err := os.Stat(path)
	return &pooled{pool: p, path: path, info: info}, err
}

func (f *pooled) ReadAt(data []byte, offset int64) (int, error) {
	for {
		file, err := f.descriptor()
		if err != nil {
			return 0, err
		}
		// Closing a file lets a read under way finish, and refuses a later one.
		if n, err := file.ReadAt(data, offset); !errors.Is(err, fs.ErrClosed) {
			return n, err
		}
	}
}

func (f *pooled) descriptor() (*os.File, error) {
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.file != nil {
		return f.file, nil
	}
	if len(p.open) == maxOpen {
		p.closeOldest()
	}
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	if now, err := file.Stat(); err != nil || now.Size() != f.info.Size() || !os.SameFile(now, f.info) {
		return nil, errors.Join(fmt.Errorf("%s was replaced while it was being read", f.path), file.Close())
	}
	f.file, p.open = file, append(p.open, f)
	return file, nil
}

func (p *pool) closeOldest() {
	_ = p.open[0].file.Close() // it was only read
	p.open[0].file, p.open = nil, p.open[1:]
}

func (p *pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.open) > 0 {
		p.closeOldest()
	}
	return nil
}
