package structure

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
)

// cacheVersion is raised whenever a funcInfo or a scopeTable would come out differently,
// or be stored differently.
const cacheVersion = 2

// cache keeps the funcInfos and scopeTables of one binary between runs, in a file named
// by its build id or code sum. The file is stamped with all else that they depend
// on, so it is replaced when debug data appears or changes.
type cache struct {
	*cacheFile
	debug *debugData
}

// openCache returns the cache of b in a folder, or nil if it can have none.
func openCache(dir string, b *binaryFile) *cache {
	d, id := b.debugData, b.buildID
	if dir == "" {
		return nil
	}
	if id == "" {
		sum, err := b.codeSum()
		if err != nil {
			return nil
		}
		id = fmt.Sprintf("code-%08x", sum)
	}
	stamp := fmt.Sprintln(algorithm(), path.Base(b.path), d.own.Size(), fingerprint(d.found.File))
	return &cache{openCacheFile(filepath.Join(dir, id+".structure"), stamp), d}
}

// algorithm identifies the code that builds the tables. A build from changed
// sources has no version of its own, and is told by when it was made.
var algorithm = sync.OnceValue(func() string {
	version := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
	}
	if !strings.HasPrefix(version, "v") || strings.HasSuffix(version, "+dirty") {
		self, _ := os.Executable() // without it, cacheVersion must do
		if info, err := os.Stat(self); err == nil {
			version += fmt.Sprint(info.ModTime().UnixNano())
		}
	}
	return fmt.Sprint(cacheVersion, " ", version)
})

// fingerprint tells debug files apart without reading them. A code sum does not:
// adding a comment moves the lines, and leaves the code as it was.
func fingerprint(f *debugfile.File) string {
	if f == nil {
		return "no debug data"
	}
	return fmt.Sprint(f.Size(), f.Modified.UnixNano())
}

// save writes the new tables, unless they may be incomplete: the next run must
// then look again, and warn again. Failing to write only costs that run time.
func (c *cache) save() {
	d := c.debug
	if !d.troubled.Load() && d.own.Unchanged() && (d.found.File == nil || d.found.Unchanged()) {
		_ = c.write()
	}
}

// table is a funcInfo or a scopeTable.
type table[T any] interface {
	*T
	// code writes the table to c, or reads it from c.
	code(c *coder)
}

// tableKind tells the records of one function apart.
type tableKind uint64

const (
	funcInfoKind tableKind = iota
	scopeTableKind
)

// cached returns a table of f from the cache, which may be nil, or else builds it.
func cached[T any, P table[T]](c *cache, f *function, kind tableKind, build func() P) P {
	if c == nil {
		return build()
	}
	number := f.Start<<2 | uint64(kind)<<1
	if f.frame.Symbol != "" { // as in functionKey
		number |= 1
	}
	if record := c.get(number); record != nil {
		t, from := P(new(T)), &coder{reading: true, data: record}
		t.code(from)
		if !from.bad && len(from.data) == 0 {
			return t
		}
	}
	t, to := build(), &coder{}
	t.code(to)
	c.put(number, to.data)
	return t
}
