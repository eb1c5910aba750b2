package structure

import (
	"sync"

	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
)

// maxLoading is how many binaries are indexed at once. It bounds the memory of
// tables that are only needed during that time.
const maxLoading = 8

// files loads binaries. They are mapped into memory, and hold no descriptors.
type files struct {
	options  Options
	warnings *warnings
	loading  chan struct{} // holds a token for each binary being indexed

	mu     sync.Mutex
	caches []*cache
}

func newFiles(o Options, w *warnings) *files {
	return &files{options: o, warnings: w, loading: make(chan struct{}, maxLoading)}
}

// load opens and indexes the binary that ran at a path. Failing to read it gives
// an *fs.PathError.
func (f *files) load(ranAt string) (*binaryFile, error) {
	f.loading <- struct{}{}
	defer func() { <-f.loading }()
	file, err := debugfile.Map(f.options.MapPath(ranAt))
	if err != nil {
		return nil, err
	}
	b, err := newBinary(ranAt, file, file.Size(), newDebugData(ranAt, file, f.options, f.warnings))
	if err != nil {
		return nil, err
	}
	b.cache = openCache(f.options.CacheDir, b)
	if b.cache != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.caches = append(f.caches, b.cache)
	}
	return b, nil
}

// saveCaches saves what has been learned of each binary.
func (f *files) saveCaches() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.caches {
		c.save()
	}
}
