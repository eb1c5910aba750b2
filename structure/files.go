package structure

import (
	"errors"
	"os"
	"sync"
)

const (
	// maxKept is how many binaries stay open, to have their code read function
	// by function. Few profiles touch more; the code of the rest is copied into
	// memory, which keeps far below macOS's limit of 256 descriptors.
	maxKept = 32
	// maxLoading is how many more may be open while they are indexed. It also
	// bounds the memory of tables that are only needed during that time.
	maxLoading = 8
)

// files opens binaries within a budget of descriptors.
type files struct {
	options  Options
	warnings *warnings
	loading  chan struct{} // holds a token for each binary being indexed

	mu     sync.Mutex
	kept   []*os.File
	caches []*cache
	closed bool
}

func newFiles(o Options, w *warnings) *files {
	return &files{options: o, warnings: w, loading: make(chan struct{}, maxLoading)}
}

// load opens and indexes the binary that ran at a path. Failing to read it gives
// an *fs.PathError.
func (f *files) load(ranAt string) (*binary, error) {
	f.loading <- struct{}{}
	defer func() { <-f.loading }()
	path := f.options.MapPath(ranAt)
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe would block
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	b, err := newBinary(ranAt, file, info.Size(), newDebugData(ranAt, file, f.options, f.warnings))
	if err == nil {
		f.addCache(b)
		if f.keep(file) {
			return b, nil
		}
		err = b.image.Detach()
	}
	return b, errors.Join(err, file.Close())
}

// addCache gives b its cache, which is saved on closing.
func (f *files) addCache(b *binary) {
	if b.cache = openCache(f.options.CacheDir, b); b.cache != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.caches = append(f.caches, b.cache)
	}
}

// keep takes over a file if the budget allows.
func (f *files) keep(file *os.File) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || len(f.kept) == maxKept {
		return false
	}
	f.kept = append(f.kept, file)
	return true
}

func (f *files) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.caches {
		c.save()
	}
	var err error
	for _, file := range f.kept {
		err = errors.Join(err, file.Close())
	}
	f.kept, f.caches, f.closed = nil, nil, true
	return err
}
